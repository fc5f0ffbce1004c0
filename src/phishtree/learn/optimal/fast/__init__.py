"""Local search for a good tree, in a fixed amount of work."""
