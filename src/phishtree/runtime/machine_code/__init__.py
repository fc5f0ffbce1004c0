"""From a kernel's source to an object file, and from that file to a function that Python can call.

Only `frontend.py` and `entry.py` import Numba, so machine code that is stored already loads without it.
"""
