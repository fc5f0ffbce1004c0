"""Run the growth kernel: give it memory, share its subtrees among threads, and join their nodes.

A subtree is grown by the same arithmetic whichever thread takes it, so the tree never depends on their number.
"""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from phishtree.learn.builder import TreeBuilder, concatenate, enlarged, lengthened, make_builder
from phishtree.learn.exact import growth
from phishtree.learn.exact.encoding.encoder import EncodedTable
from phishtree.learn.exact.policy import Policy
from phishtree.learn.exact.sample import Sample, copy_range, with_capacity
from phishtree.learn.exact.state import NODE_TASK, make_state
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import checkpoint, parallel_queue

# Work is measured in sorted entries swept, at about a nanosecond each.
WORK_WORTH_A_THREAD = 48_000
WORK_BETWEEN_PAUSES = 50_000_000
# A subtree whose root is less work than this is not worth a trip through Python to another thread.
WORK_WORTH_SHARING = 8_000
# Nor is one with less than this share of a thread's rows.
LEAST_SHARED_PART = 1 / 64
# As a node's number of children: it has moved, and is neither a split nor a leaf.
MOVED = -1


@dataclass
class Handover:
    """What a thread needs to take over another's node: copies of its records, and where to put it back."""

    giver: "Grower"
    index_in_giver: int
    node: np.ndarray
    sums: np.ndarray
    histogram: np.ndarray


@dataclass
class Subtree:
    task: np.ndarray  # One NODE_TASK.
    sample: Sample
    handover: Handover | None = None  # None at the root.


class Demand:
    """How many more subtrees should wait for a thread. The kernels watch this, which keeps the queue short."""

    def __init__(self, threads: int) -> None:
        self.n_wanted = np.array([threads - 1])
        self._lock = threading.Lock()

    def add(self, change: int) -> None:
        with self._lock:
            self.n_wanted[0] += change


def grow_nodes(
    encoded: EncodedTable, sample: Sample, policy: Policy, seed: int, threads: int, most_leaves: int = 0
) -> TreeBuilder:
    """With `most_leaves`, growth is best first, on one thread. The sample must then need no fractional instances."""
    n_rows, features = len(sample.rows), encoded.features
    work_a_row = 2 + 2 * len(features.sorted_index) + features.blocks.n_features // (16 if sample.byte_weights else 2)
    if most_leaves or n_rows * work_a_row < WORK_WORTH_A_THREAD:
        threads = 1
    min_shared_rows = max(WORK_WORTH_SHARING // work_a_row, int(n_rows / threads * LEAST_SHARED_PART), 2)
    root = np.zeros(1, NODE_TASK)
    root["n_rows"], root["seed"], root["needs_histogram"] = n_rows, seed, True
    growers: dict[int, Grower] = {}
    demand = Demand(threads)

    def work(thread: int, subtree: Subtree) -> Iterator[Subtree]:
        if thread not in growers:
            growers[thread] = Grower(encoded, sample, policy, most_leaves, demand)
        return growers[thread].grow(subtree, min_shared_rows, WORK_BETWEEN_PAUSES // work_a_row, progress)

    with Progress("Growing", float(sample.weights.sum()) if sample.weighted else n_rows) as progress:
        parallel_queue(work, Subtree(root, sample), threads)
    return _join(sorted(growers.values(), key=lambda grower: not grower.has_root))


class Grower:
    """One thread's memory, and the nodes that it has grown."""

    def __init__(self, encoded: EncodedTable, sample: Sample, policy: Policy, most_leaves: int, demand: Demand) -> None:
        n_rows, n_outputs = len(sample.rows), sample.n_outputs
        # With two classes a leaf holds a few rows. Otherwise it often holds one.
        likely_leaves = most_leaves or (n_rows // 4 if n_outputs == 2 else n_rows // policy.min_leaf_rows)
        likely_nodes = 2 * min(likely_leaves, 1 << min(policy.max_depth, 30), (1 << 23) // n_outputs)
        self.encoded = encoded
        self.demand = demand
        self.state = make_state(encoded, sample, policy, make_builder(64 + likely_nodes, n_outputs), most_leaves)
        self.progress, self.usage = self.state.progress[0], self.state.builder.usage[0]
        self.has_root = False
        self.taken: list[tuple[Grower, int, int]] = []  # The giver, the node's index there, and its index here.

    def grow(self, subtree: Subtree, min_shared_rows: int, row_budget: int, progress: Progress) -> Iterator[Subtree]:
        """Grow the subtree, and yield the parts of it that other threads may take."""
        self._take(subtree)
        from_root, n_wanted = subtree.handover is None, self.demand.n_wanted
        while (outcome := growth.grow(self.state, from_root, n_wanted, min_shared_rows, row_budget)) != growth.DONE:
            from_root = False
            checkpoint()
            if outcome == growth.SHARE_TASK:
                yield self._give()
            elif outcome == growth.OUT_OF_SPACE:
                self._enlarge()
            else:
                self._report(progress)
        self._report(progress)

    def _report(self, progress: Progress) -> None:
        progress.advance(float(self.progress["finished_weight"]))
        self.progress["finished_weight"] = 0

    def _take(self, subtree: Subtree) -> None:
        index, handover = int(self.usage["n_nodes"]), subtree.handover
        if handover is None:
            self.has_root = True
        else:
            self.demand.add(1)
            self.usage["n_wanted"] = 1
            builder = enlarged(self.state.builder)
            builder.nodes[index], builder.sums[index] = handover.node, handover.sums
            self.state = self.state._replace(sample=subtree.sample, builder=builder)
            self.state.partition.plan["end"] = 0  # The last plan was for another sample.
            self._histogram(0)[...] = handover.histogram
            subtree.task["node"], subtree.task["buffer"] = index, 0
            self.taken.append((handover.giver, handover.index_in_giver, index))
        self.state.tasks[:1] = subtree.task
        self.progress["n_tasks"] = 1
        self.usage["n_nodes"] = index + 1

    def _give(self) -> Subtree:
        self.demand.add(-1)
        tasks, sample, builder = self.state.tasks, self.state.sample, self.state.builder
        place, n_tasks = int(self.progress["shared_task"]), int(self.progress["n_tasks"])
        task = tasks[place : place + 1].copy()
        tasks[place : n_tasks - 1] = tasks[place + 1 : n_tasks]
        self.progress["n_tasks"] = n_tasks - 1
        index, start, n_rows, buffer = (int(task[field][0]) for field in ("node", "start", "n_rows", "buffer"))
        if self.state.policy.fractional_missing and self.encoded.has_missing:  # It needs space to widen into.
            sample = copy_range(sample, start, start + n_rows, 2 * n_rows)
            task["start"] = 0
        node, sums, histogram = builder.nodes[index].copy(), builder.sums[index].copy(), self._histogram(buffer).copy()
        return Subtree(task, sample, Handover(self, index, node, sums, histogram))

    def _histogram(self, buffer: int) -> np.ndarray:
        n_channels = len(self.state.histograms.channels)
        return self.state.histograms.buffers[buffer * n_channels : (buffer + 1) * n_channels]

    def _enlarge(self) -> None:
        """Lengthen whichever arrays were too short for the split that the kernel gave up on."""
        state, plan, n_tasks = self.state, self.state.partition.plan[0], int(self.progress["n_tasks"])
        self.state = state._replace(
            sample=with_capacity(state.sample, int(plan["end"]), self.encoded, int(plan["column"])),
            builder=enlarged(state.builder),
            tasks=lengthened(state.tasks, n_tasks, n_tasks + int(self.usage["n_wanted"])),
        )


def _join(growers: list[Grower]) -> TreeBuilder:
    """All the threads' nodes, with each subtree's root put back in the place that it was taken from."""
    sizes = [int(grower.usage["n_nodes"]) for grower in growers]
    offsets = dict(zip(growers, accumulate(sizes, initial=0), strict=False))
    whole = concatenate([grower.state.builder for grower in growers])
    for grower in growers:
        for giver, index_in_giver, index in grower.taken:
            whole.nodes[offsets[giver] + index_in_giver] = whole.nodes[offsets[grower] + index]
            whole.nodes["n_children"][offsets[grower] + index] = MOVED
    return whole
