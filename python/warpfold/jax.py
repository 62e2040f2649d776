"""Import this to run a program that was exported from JAX with warpfold's calls in it.

A process that traces the calls itself has no need to.
"""

import warpfold._adapters.jax  # noqa: F401
