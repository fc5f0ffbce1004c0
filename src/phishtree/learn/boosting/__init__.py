"""Gradient boosting on histograms.

`binning` and `target_encoding` turn columns into one-byte bins, and `bundling` lays those out. Then, for each tree,
`gradients` differentiates the `loss`, and the `grower` splits leaves best first, through `partition`, `histograms` and
the `splitter`. `leaves` sets the tree's values. `booster` runs the rounds, and `trees` hands back the result.
"""
