"""Ways to cut a grown tree back. Each works on the trees of every algorithm."""
