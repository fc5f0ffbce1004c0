"""Every algorithm with every pruning on one table: the comparison, its recommendation, and its report."""
