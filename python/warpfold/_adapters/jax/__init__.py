"""JAX's adapter. Importing it makes a primitive of every operation, and tells XLA its handlers."""

# ruff: noqa: E402
from warpfold._frameworks import require_supported

require_supported("jax")  # first, since an older one would fail below with no clear cause

from warpfold._adapters.jax.arrays import ADAPTER
from warpfold._adapters.jax.primitives import register, register_handlers
from warpfold._operation import OPERATIONS

__all__ = ["ADAPTER"]

register_handlers()
for _operation in OPERATIONS:
    register(_operation)
