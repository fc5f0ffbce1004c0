"""Kernels as plain Python under `NUMBA_DISABLE_JIT=1`: the arithmetic of machine code, with every index checked."""
