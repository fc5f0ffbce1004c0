"""Parsed links to the numbers that the trees split on. `extraction.py` lists them all."""
