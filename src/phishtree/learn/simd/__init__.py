"""What Numba lacks and the learning kernels need: vector arithmetic and cheap access to many arrays."""
