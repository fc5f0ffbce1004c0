"""What Numba lacks and the learning kernels need: vector arithmetic and cheap access to many arrays.

Each operation is an intrinsic: a plain Python function that says what it does, followed by the LLVM instructions
that do the same in machine code. Only `lowering.py` imports Numba.
"""
