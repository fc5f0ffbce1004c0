"""The command line: thin fronts that import what they need only when they run."""
