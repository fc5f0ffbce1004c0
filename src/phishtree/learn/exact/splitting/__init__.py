"""The search for a node's best split: first each feature's own best, then the choice among features."""
