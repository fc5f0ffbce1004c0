"""Counting, split search, growth, pruning and ensembles."""
