"""Run the growth kernel: give it memory, share its subtrees among threads, and join their nodes.

A subtree is grown by the same arithmetic whichever thread takes it, so the tree never depends on their number.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phishtree.learn.draft import LINK, NODE, Draft, lengthened, with_room
from phishtree.learn.exact import nodes
from phishtree.learn.exact.encoding.encoder import Encoded
from phishtree.learn.exact.sample import copy_stretch
from phishtree.learn.exact.state import BRANCH, LEVEL, STATUS, STRETCH, VISIT, Found, Growth, Policy, Sample, Scratch
from phishtree.learn.simd.bytes import N_COUNTERS, aligned_empty
from phishtree.learn.simd.sorting import make_sort_buffers
from phishtree.runtime.errors import InputError
from phishtree.runtime.progress import Progress
from phishtree.runtime.threads import checkpoint, parallel_queue

# Work is measured in sorted entries swept, at about a nanosecond each.
WORK_WORTH_A_THREAD = 48_000
WORK_BETWEEN_PAUSES = 50_000_000
FEWEST_SUBTREES_A_THREAD, MOST_SUBTREES_A_THREAD = 4, 24
MOST_SPREAD_BYTES = 4 << 30


@dataclass
class Subtree:
    """A visit on its way to a thread, and where its node sits in each of the two drafts."""

    visit: np.ndarray
    sample: Sample
    giver: "Grower | None" = None
    given_node: int = 0
    node: np.ndarray | None = None
    sums: np.ndarray | None = None
    histogram: np.ndarray | None = None


def grow_draft(encoded: Encoded, sample: Sample, policy: Policy, seed: int, threads: int) -> Draft:
    n_rows, columns = len(sample.items), encoded.columns
    work_a_row = 2 + len(columns.entries) * 2 + columns.panels.n_columns // (16 if sample.whole else 2)
    if n_rows * work_a_row < WORK_WORTH_A_THREAD:
        threads = 1
    # Handing a subtree over costs a trip through Python, so a small tree is cut into fewer of them.
    worth_a_trip = min(WORK_WORTH_A_THREAD // work_a_row, n_rows // (FEWEST_SUBTREES_A_THREAD * threads))
    smallest_share = max(worth_a_trip, n_rows // (MOST_SUBTREES_A_THREAD * threads), 2)
    root = np.zeros(1, VISIT)
    root["rows"], root["seed"], root["uncounted"] = n_rows, seed, True
    growers: dict[int, Grower] = {}

    def work(thread: int, subtree: Subtree) -> Iterator[Subtree]:
        if thread not in growers:
            growers[thread] = Grower(encoded, sample, policy)
        hand_over_rows = smallest_share if threads > 1 else n_rows + 1
        return growers[thread].grow(subtree, hand_over_rows, WORK_BETWEEN_PAUSES // work_a_row, progress)

    with Progress("Growing", float(sample.weights.sum()) if sample.weighted else n_rows) as progress:
        parallel_queue(work, Subtree(root, sample), threads)
    return _join(sorted(growers.values(), key=lambda grower: not grower.has_root))


class Grower:
    """One thread's memory, and the nodes that it has grown."""

    def __init__(self, encoded: Encoded, sample: Sample, policy: Policy) -> None:
        n_rows, width = len(sample.items), max(sample.n_classes, 1)
        room = 64 + min(n_rows // 2, 2 << min(policy.max_depth, 30), (1 << 24) // width)
        self.encoded, self.has_root, self.n_planes = encoded, False, width + 2
        self.taken: list[tuple[Grower, int, int]] = []
        self.state = Growth(
            policy=policy,
            columns=encoded.columns,
            sample=sample,
            draft=Draft(np.empty(room, NODE), np.empty((room, width)), np.empty(room, LINK)),
            found=Found(*np.zeros((len(Found._fields), len(encoded.columns.column_of)))),
            scratch=_make_scratch(encoded, sample, policy),
            status=np.zeros(1, STATUS),
            visits=np.empty(64, VISIT),
            current=np.empty(1, VISIT),
        )
        self.status = self.state.status[0]

    def grow(self, subtree: Subtree, hand_over_rows: int, row_budget: int, progress: Progress) -> Iterator[Subtree]:
        self._take(subtree)
        planting = subtree.giver is None
        while (outcome := nodes.grow(self.state, planting, hand_over_rows, row_budget)) != nodes.DONE:
            planting = False
            checkpoint()
            if outcome == nodes.HAND_OVER:
                yield self._give()
            elif outcome == nodes.FULL:
                self.make_room()
            else:
                self._report(progress)
        self._report(progress)

    def draft(self) -> Draft:
        draft, n_nodes = self.state.draft, self.status["n_nodes"]
        return Draft(draft.nodes[:n_nodes], draft.sums[:n_nodes], draft.links[: self.status["n_links"]])

    def _report(self, progress: Progress) -> None:
        progress.advance(float(self.status["finished_weight"]))
        self.status["finished_weight"] = 0

    def _take(self, subtree: Subtree) -> None:
        node = int(self.status["n_nodes"])
        if subtree.giver is None:
            self.has_root = True
        else:
            self.state = self.state._replace(sample=subtree.sample)
            self.status["wanted_branches"], self.status["wanted_places"] = 1, 0
            self.make_room()
            self.state.draft.nodes[node], self.state.draft.sums[node] = subtree.node, subtree.sums
            self.state.scratch.histograms[: self.n_planes] = subtree.histogram
            subtree.visit["node"], subtree.visit["layer"], subtree.visit["may_move"] = node, 0, False
            self.taken.append((subtree.giver, subtree.given_node, node))
        self.state.visits[:1] = subtree.visit
        self.status["n_visits"], self.status["n_nodes"] = 1, node + 1

    def _give(self) -> Subtree:
        self.status["n_visits"] -= 1
        state, visit = self.state, self.state.visits[[self.status["n_visits"]]]
        node, start, rows, layer = (int(visit[field][0]) for field in ("node", "start", "rows", "layer"))
        sample = state.sample
        if state.policy.spreads and self.encoded.has_gaps:  # It needs room of its own to widen into.
            sample, visit["start"] = copy_stretch(sample, start, start + rows, 2 * rows), 0
        histogram = state.scratch.histograms[layer * self.n_planes :][: self.n_planes].copy()
        return Subtree(
            visit,
            sample,
            self,
            node,
            state.draft.nodes[node].copy(),
            state.draft.sums[node].copy(),
            histogram,
        )

    def make_room(self) -> None:
        """Lengthen whichever arrays are too short for what the status says is wanted."""
        state, (n_visits, n_nodes, n_links, branches, places) = self.state, self.status.item()[:5]
        sample, have = state.sample, len(state.sample.items)
        if places > have:
            if places * (16 + 4 * len(sample.entries)) > MOST_SPREAD_BYTES + 4 * self.encoded.columns.entries.nbytes:
                name = self.encoded.table.columns[int(self.status["spread_column"])].name
                raise InputError(
                    f"column {name!r} has too many gaps and values to send each gap down every branch; "
                    "use CART, or leave the column out"
                )
            sample = copy_stretch(sample, 0, have, places + places // 2)
        self.state = state._replace(
            sample=sample,
            draft=with_room(state.draft, n_nodes, n_links, branches),
            visits=lengthened(state.visits, n_visits, n_visits + branches),
        )


def _make_scratch(encoded: Encoded, sample: Sample, policy: Policy) -> Scratch:
    """Most of this is never touched in a small tree, and untouched memory costs nothing."""
    n_rows, width, columns = len(sample.items), max(sample.n_classes, 1), encoded.columns
    n_levels = min(encoded.most_categories, n_rows) + 2
    # A layer is added only for a child of at most half its parent's rows.
    n_layers = min(n_rows.bit_length(), policy.max_depth) + 1
    tallies = aligned_empty(width, N_COUNTERS, np.uint8)
    tallies.fill(0)
    by_plane, spare = np.empty((4, width + 2)), np.empty(n_rows, np.int64)
    return Scratch(
        histograms=aligned_empty(n_layers * (width + 2), len(columns.panels.level_value), np.float64),
        tallies=tallies,
        planes=np.empty(width + 2, np.int64),
        place_of_class=np.empty(width, np.int64),
        totals=by_plane[0],
        left=by_plane[1],
        right=by_plane[2],
        axis=by_plane[3],
        levels=np.empty(n_levels, LEVEL),
        level_sums=np.empty(n_levels * width),
        keys=np.empty(n_levels, np.int64),
        sorter=make_sort_buffers(n_levels),
        branches=np.empty(n_levels, BRANCH),
        branch_of_code=np.empty(256, np.int32),
        draw_order=np.empty(len(columns.slot_of), np.int64),
        deviations=spare.view(np.float64),
        branch_of_place=np.empty(n_rows, np.int32),
        moved=np.empty(n_rows, np.uint32),
        spare=spare,
        notes=np.empty((2, STRETCH)),
    )


def _join(growers: list[Grower]) -> Draft:
    """One draft from all the threads', with each subtree's root put back in the place it was taken from."""
    drafts = [grower.draft() for grower in growers]
    if len(growers) == 1 and not growers[0].taken:
        return drafts[0]
    offsets, n_nodes, n_links = {}, 0, 0
    for grower, draft in zip(growers, drafts, strict=True):
        offsets[grower] = n_nodes
        if n_nodes:
            draft.nodes["first_child"] += n_nodes
            draft.nodes["first_link"] += n_links
        n_nodes, n_links = n_nodes + len(draft.nodes), n_links + len(draft.links)
    whole = drafts[0]
    if len(drafts) > 1:
        whole = Draft(
            *(
                np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
                for parts in zip(*drafts, strict=True)
            )
        )
    for grower in growers:
        for giver, given_node, node in grower.taken:
            whole.nodes[offsets[giver] + given_node] = whole.nodes[offsets[grower] + node]
            whole.nodes["n_children"][offsets[grower] + node] = -1  # No longer a node, nor a leaf.
    return whole
