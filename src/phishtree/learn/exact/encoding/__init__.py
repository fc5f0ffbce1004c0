"""A table is prepared once, for any number of trees. No value is rounded or merged with another.

A column with few distinct values is *counted*: each cell becomes a one-byte code, and nodes keep histograms.
Any other column is *ordered*: its rows are sorted once, and nodes keep them sorted as they split.
"""
