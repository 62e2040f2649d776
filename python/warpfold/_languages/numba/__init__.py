"""What warpfold.coop does while Numba compiles a kernel."""
