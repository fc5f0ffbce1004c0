"""Run several chains of local search, keep the best, and refit it on all the rows and finer thresholds."""

from dataclasses import replace
from functools import partial

import numpy as np

from phishtree.learn.optimal.fast.annealing import anneal
from phishtree.learn.optimal.fast.binning import BinnedProblem, bin_rows
from phishtree.learn.optimal.fast.nodes import allocate_tree
from phishtree.learn.optimal.fast.state import COUNTERS, Chain, Objective
from phishtree.learn.optimal.problem import SPLIT_PRICE, SearchProblem, SplitNode
from phishtree.runtime.threads import checkpoint, parallel_map

# The most bins of an ordering while chains search, and when their trees are refitted at the end.
COARSE_BINS, FINE_BINS = 128, 4096
# Chains see a sample of at most this many rows.
MOST_SAMPLE_ROWS = 20_000
# Each round: how many chains go on to it, its share of the work, and its temperature.
ROUNDS = ((8, 0.4, 0.02), (4, 0.3, 0.01), (2, 0.3, 0.003))
# The work for each cell of the table and each leaf of the tree, and in all.
WORK_PER_CELL_AND_LEAF = 1000
LEAST_WORK, MOST_WORK = 10**7, 2 * 10**9
# A kernel returns after about this much work, so that Ctrl-C gets its turn.
WORK_PER_CALL = 5 * 10**7


def accuracy_objective(problem: SearchProblem) -> Objective:
    return Objective(error_price=1.0, log_loss_price=0.0, split_price=SPLIT_PRICE, prior=np.zeros(problem.n_classes))


def search_fast(
    problem: SearchProblem, start: SplitNode | None, objective: Objective, seed: int, threads: int, effort: float = 1.0
) -> SplitNode | None:
    """A tree that costs no more than `start`. It depends on the seed, but not on the threads or the clock."""
    sample = _sample(problem, seed)
    coarse = bin_rows(sample, COARSE_BINS, [start], threads)
    work = effort * np.clip(WORK_PER_CELL_AND_LEAF * sample.ranks.size * problem.max_leaves, LEAST_WORK, MOST_WORK)
    runs = [_Run(coarse, objective, start, seed + (number << 40)) for number in range(ROUNDS[0][0])]
    for n_runs, share, temperature in ROUNDS:
        runs = sorted(runs, key=lambda run: run.cost)[:n_runs]
        parallel_map(partial(_Run.advance, work=int(work * share / n_runs), temperature=temperature), runs, threads)

    trees = [start, *(run.best_tree() for run in runs)]
    fine = bin_rows(problem, FINE_BINS, trees, threads)
    finalists = [_Run(fine, objective, tree, seed) for tree in trees]
    parallel_map(_Run.converge, finalists, threads)
    return min(finalists, key=lambda run: run.cost).best_tree()


class _Run:
    """A chain, and the cost of the best tree that it has met."""

    def __init__(self, binning: BinnedProblem, objective: Objective, start: SplitNode | None, seed: int) -> None:
        data = binning.rows
        n_rows, n_classes, n_bins = len(data.labels), len(objective.prior), data.first_bins[-1]
        self.cost = np.inf
        self._binning = binning
        self._chain = Chain(
            data=data,
            objective=objective,
            best=allocate_tree(data.max_leaves, n_classes, n_rows),
            current=allocate_tree(data.max_leaves, n_classes, n_rows),
            tree=allocate_tree(data.max_leaves, n_classes, n_rows),
            counters=np.array([(seed, 0)], COUNTERS),
            class_weights=np.empty(n_classes),
            gains=np.empty(n_rows),
            reached=np.empty(n_rows, np.int32),
            spare_rows=np.empty(n_rows, np.int32),
            gain_histogram=np.empty(n_bins),
            size_histogram=np.empty(n_bins),
        )
        self._n_new_nodes = binning.write(start, self._chain.tree)
        self._work = 0

    def advance(self, work: int, temperature: float) -> None:
        goal = self._work + work
        while self._n_new_nodes or self._work < goal:
            checkpoint()
            self._work = min(goal, self._work + WORK_PER_CALL)
            self.cost = anneal(self._chain, self._n_new_nodes, self._work, temperature)
            self._n_new_nodes = 0

    def converge(self) -> None:
        """Refit the tree, with no random change, until it stops improving."""
        previous_cost = np.inf
        self.advance(0, 0.0)
        while self.cost < previous_cost - SPLIT_PRICE / 2:
            previous_cost = self.cost
            self._n_new_nodes = self._binning.write(self.best_tree(), self._chain.tree)
            self.advance(0, 0.0)

    def best_tree(self) -> SplitNode | None:
        return self._binning.read(self._chain.best)


def _sample(problem: SearchProblem, seed: int) -> SearchProblem:
    """Rows to be binned. Heavy rows are all kept, and a light row that is drawn stands for several."""
    if len(problem) <= MOST_SAMPLE_ROWS:
        return problem
    priorities = problem.weights / (1 - np.random.default_rng(seed).random(len(problem)))
    least = np.partition(priorities, -MOST_SAMPLE_ROWS)[-MOST_SAMPLE_ROWS]
    rows = np.flatnonzero(priorities >= least)
    weights = np.rint(np.maximum(problem.weights[rows], least))
    return replace(
        problem,
        ranks=problem.ranks[:, rows],
        labels=problem.labels[rows],
        weights=weights,
        sizes=problem.sizes[rows] * weights / problem.weights[rows],
    )
