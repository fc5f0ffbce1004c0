"""Flags through which threads hand each other work without leaving their kernels."""

import os
import threading
import time
from typing import Any

from phishtree.learn.simd.instructions import INT32, INT64, address, call
from phishtree.learn.simd.intrinsics import View, intrinsic

_lock = threading.Lock()


@intrinsic
def atomic_load(flags: View, index: int) -> int:
    """Read an int64. All that its writer wrote beforehand can then be read too."""
    return flags[index]


@atomic_load.emitter
def _emit_atomic_load(builder: Any, flags: Any, index: Any) -> Any:
    return builder.load_atomic(address(builder, flags, index), "acquire", 8)


@intrinsic
def compare_and_swap(flags: View, index: int, expected: int, new: int) -> int:
    """Write `new` to an int64 if it holds `expected`, in one step. Gives 1 if it did, and otherwise 0."""
    with _lock:
        if flags[index] != expected:
            return 0
        flags[index] = new
        return 1


@compare_and_swap.emitter
def _emit_compare_and_swap(builder: Any, flags: Any, index: Any, expected: Any, new: Any) -> Any:
    outcome = builder.cmpxchg(address(builder, flags, index), expected, new, "acq_rel", "acquire")
    return builder.zext(builder.extract_value(outcome, 1), INT64)


@intrinsic
def yield_processor() -> None:
    """Let another thread have this core, if one is waiting for it."""
    time.sleep(1e-4)


@yield_processor.emitter
def _emit_yield_processor(builder: Any) -> None:
    call(builder, "SwitchToThread" if os.name == "nt" else "sched_yield", INT32)
