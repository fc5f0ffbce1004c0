"""Where links come from: files of every kind become batches of links, and batches get their verdicts."""
