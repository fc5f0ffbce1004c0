"""Names for the types that kernels handle and a type checker cannot follow."""

from typing import Any

# One item of a structured array, whose fields read and write as attributes.
Record = Any
# A float, or a vector of eight.
Floats = Any
