"""The URL detector: parse a link, extract features, score them with boosted trees, and give reasons."""
