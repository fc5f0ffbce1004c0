"""Branch and bound, which proves that no tree within the limits is more accurate."""
