"""The one grower. ID3, C4.5, CART, forests and boosting differ only in the `Policy` they hand it.

At each node it counts (`counting`), finds each column's best test (`panel_cuts`, `ordered_cuts`,
`categories`), picks one (`choice`), and moves the node's rows to its children (`branching`, `partition`).
"""
