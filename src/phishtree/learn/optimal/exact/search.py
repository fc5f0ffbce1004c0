"""Share the root's orderings among threads, and keep the best tree so far in case time runs out."""

import threading

import numpy as np

from phishtree.learn.optimal.exact.sorted_rows import sort_rows
from phishtree.learn.optimal.exact.subtrees import Division, Limits, OutOfTime, SubtreeSearch
from phishtree.learn.optimal.problem import SPLIT_PRICE, SearchProblem, SplitNode
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import parallel_map

# In place of a task's number, for the tree that the search starts from. It wins every tie.
START = -1


def search_exact(
    problem: SearchProblem, start: SplitNode | None, deadline: float, threads: int
) -> tuple[SplitNode | None, bool]:
    """The best tree that was found by `deadline`, on the monotonic clock, and whether the search finished."""
    best_cost, best_task, best_tree = problem.cost(start), START, start
    if best_cost <= SPLIT_PRICE:
        return start, True
    # A tree that is to beat one with no errors must have fewer leaves.
    most_leaves = min(problem.max_leaves, int(np.ceil(best_cost / SPLIT_PRICE)))
    limits = Limits(problem.max_depth, most_leaves, problem.min_leaf_size).tightened()
    roots = np.arange(len(problem.ranks))[:, None]
    tasks: list[tuple[np.ndarray, Division]] = [(root, division) for division in limits.divisions() for root in roots]
    search = SubtreeSearch(problem, sort_rows(problem, threads), deadline)
    every_row = np.ones(len(problem), bool)
    lock = threading.Lock()

    def run(task: int) -> None:
        nonlocal best_cost, best_task, best_tree
        with lock:
            bound = best_cost + (task < best_task)  # Costs are whole numbers, and the earliest task wins a tie.
        for solution in search.improvements(every_row, *tasks[task], bound, progress.advance):
            with lock:
                if (solution.cost, task) < (best_cost, best_task):
                    best_cost, best_task, best_tree = solution.cost, task, solution.tree

    try:
        with Progress("Searching for the optimal tree", len(tasks)) as progress:
            parallel_map(run, range(len(tasks)), threads)
        if best_task != START:
            # Which of its equally good trees the task found depended on the other threads, so it runs again alone.
            search.forget()
            best_tree = next(search.improvements(every_row, *tasks[best_task], best_cost + 1)).tree
    except OutOfTime:
        return best_tree, False
    return best_tree, True
