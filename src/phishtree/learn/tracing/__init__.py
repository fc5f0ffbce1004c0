"""Show the working of a fitted tree, by putting questions to the grower and pruners that made it."""
