"""Run a kernel's own source on checked arrays."""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from phishtree.runtime.debugging.arrays import checked, unchecked
from phishtree.runtime.debugging.numbers import KernelMath


def with_checked_globals(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same code, so breakpoints and coverage work, but seeing checked constants and `KernelMath`."""
    scope = dict(function.__globals__)
    for name in scope.keys() & function.__code__.co_names:
        value = scope[name]
        scope[name] = KernelMath(value) if value is np or value is math else checked(value)
    return FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)


def call_from_python(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with np.errstate(all="ignore"):
        return unchecked(function(*checked(arguments)))
