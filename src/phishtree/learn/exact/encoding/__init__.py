"""A table is prepared once, for any number of trees. No value is rounded or merged with another.

A column with few distinct values becomes a *histogram feature*: each value has a bin of its own, each cell becomes
a one-byte bin number, and nodes keep histograms. Any other column becomes a *presorted feature*: its rows are
sorted once, and nodes keep that sorted index in order as they split.
"""
