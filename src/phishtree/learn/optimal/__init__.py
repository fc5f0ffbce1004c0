"""The search for the best tree of few leaves.

`problem` restates the training set so that every split is a threshold on an ordering of the rows. `fast` improves a
greedy tree by local search, `exact` proves the optimum by branch and bound, and `conversion` makes an ordinary tree.
"""
