"""The exact grower: ID3, C4.5, CART and forests, which differ only in the `Policy` that they hand it.

`encoding` prepares the table once. At each node, `growth` then fills a histogram (`histogram_building`), finds the
best split (`splitting`), gives each row its branch (`branching`) and moves the rows to the children (`partition`).
`grower` shares subtrees among threads, and `pruning` cuts the grown tree back.
"""
