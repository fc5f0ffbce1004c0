"""Hand a whole NamedTuple of arrays from kernel to kernel as one pointer.

Numba passes an array as seven machine words and tests every index for being negative. The grower calls dozens of
helpers for each node, so that would cost more than the work. Through `by_reference(state)`, a kernel sees

- `state.inner`, for a nested NamedTuple, as another reference;
- `state.array` as a view, which knows `view[i]`, `view[i] = x`, `view[a:b]` and `len(view)`, and, with two
  dimensions, `view[i]` for a row. Indices are never negative, and every integer is read as int64.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from phishtree.learn.simd.instructions import BIT, BYTE, INT64, address, call, prefetch_address
from phishtree.learn.simd.intrinsics import Reference, View, intrinsic
from phishtree.runtime.debugging.arrays import CheckedArray


@intrinsic
def by_reference(state: Reference) -> Reference:
    """A reference to a NamedTuple, good until the calling kernel returns. Its arrays must be C-contiguous."""

    def seen_by_reference(field: Any) -> Any:
        if not isinstance(field, CheckedArray):
            return by_reference(field) if hasattr(field, "_fields") else field
        if not field.array.flags.c_contiguous or field.array.ndim > 2:
            raise ValueError("by_reference needs C-contiguous arrays of one or two dimensions")
        return CheckedArray(field.array, signed=True)

    return state._make(map(seen_by_reference, state))


@by_reference.emitter
def _emit_by_reference(builder: Any, state: Any) -> Any:
    with builder.goto_entry_block():
        pointer = builder.alloca(state.type)
    builder.store(state, pointer)
    return pointer


@intrinsic
def copy(target: View, source: View, count: int) -> None:
    """Copy `count` items of the source's type between views that do not overlap."""
    items = source.items(0, count).view(np.uint8)
    destination = CheckedArray(target.array.view(np.uint8)).items(0, len(items))
    if np.may_share_memory(destination, items):
        raise ValueError("copy needs views that do not overlap")
    destination[:] = items


@copy.emitter
def _emit_copy(builder: Any, target: Any, source: Any, count: Any) -> None:
    start, end = (builder.ptrtoint(address(builder, source, index), INT64) for index in (None, count))
    pointers = (builder.bitcast(address(builder, view), BYTE.as_pointer()) for view in (target, source))
    call(builder, "llvm.memcpy.p0.p0.i64", ir.VoidType(), *pointers, builder.sub(end, start), BIT(0))


@intrinsic
def viewed_like(memory: View, pattern: View) -> View:
    """The view `memory`, read as items of the same type as `pattern`'s, which must be no wider."""
    return CheckedArray(memory.array.view(pattern.array.dtype)[: len(pattern)], signed=True)


@viewed_like.emitter
def _emit_viewed_like(builder: Any, memory: Any, pattern: Any) -> Any:
    data = builder.bitcast(address(builder, memory), address(builder, pattern).type)
    return builder.insert_value(pattern, data, 0)


@intrinsic
def prefetch(view: View, index: int) -> None:
    """Start bringing an item into the cache. Any index is safe."""


@prefetch.emitter
def _emit_prefetch(builder: Any, view: Any, index: Any) -> None:
    prefetch_address(builder, address(builder, view, index))
