"""Defaults that the command line and the API share. Both read them at start-up, so nothing heavy is imported."""

FOLDS = 10
