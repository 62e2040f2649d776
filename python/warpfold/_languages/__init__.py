"""The collectives inside the kernels of other languages, which link the bridge to C++."""
