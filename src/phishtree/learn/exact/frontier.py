"""Best-first growth: leaves whose split is known wait in a binary heap, and the one of highest gain goes next."""

from phishtree.learn.exact.state import SCRATCH_BUFFER, GrowerState
from phishtree.learn.kernel_types import Record
from phishtree.learn.simd.views import copy
from phishtree.runtime.kernels import helper, inlined


@inlined
def grows_best_first(state: GrowerState) -> bool:
    return state.frontier.most_leaves > 0


@inlined
def new_buffer(state: GrowerState) -> int:
    """A histogram buffer that a leaf may keep while it waits, or SCRATCH_BUFFER once there are no more."""
    progress = state.progress[0]
    progress.last_buffer += 1
    return progress.last_buffer if progress.last_buffer < state.histograms.n_buffers else SCRATCH_BUFFER


@helper
def push_top_task(state: GrowerState) -> None:
    """Move the stack's top task, whose rows have been assigned their branches, to the heap."""
    progress, heap = state.progress[0], state.frontier.heap
    progress.n_tasks -= 1
    task = state.tasks[progress.n_tasks]
    task.needs_histogram |= task.buffer == SCRATCH_BUFFER
    copy(state.frontier.branch_of_row[task.start :], state.partition.branch_of_row, task.n_rows)
    place = progress.n_waiting
    while place > 0 and _goes_before(task, heap[(place - 1) // 2]):
        copy(heap[place:], heap[(place - 1) // 2 :], 1)
        place = (place - 1) // 2
    copy(heap[place:], state.tasks[progress.n_tasks :], 1)
    progress.n_waiting += 1


@helper
def pop_best_task(state: GrowerState) -> None:
    """Move the heap's first task back to the stack, and restore its rows' branches."""
    progress, heap = state.progress[0], state.frontier.heap
    copy(state.tasks[progress.n_tasks :], heap, 1)
    copy(state.partition.branch_of_row, state.frontier.branch_of_row[heap[0].start :], heap[0].n_rows)
    progress.n_tasks += 1
    progress.n_waiting -= 1
    last, place = progress.n_waiting, 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        if child + 1 < last and _goes_before(heap[child + 1], heap[child]):
            child += 1
        if _goes_before(heap[last], heap[child]):
            break
        copy(heap[place:], heap[child:], 1)
        place = child
    if place < last:
        copy(heap[place:], heap[last:], 1)


@inlined
def _goes_before(first: Record, second: Record) -> bool:
    """Equal gains go in the order of the finished tree's nodes: by depth, and then from left to right."""
    if first.gain != second.gain:
        return first.gain > second.gain
    if first.depth != second.depth:
        return first.depth < second.depth
    return first.rows_to_left < second.rows_to_left
