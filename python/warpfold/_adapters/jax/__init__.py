"""JAX's adapter. Importing it makes a primitive of every operation, and tells XLA its handlers."""

import jax

from warpfold._frameworks import require_supported

require_supported("jax", jax.__version__)

# An older JAX would fail in these with an error that names no cause.
from warpfold._adapters.jax.arrays import ADAPTER  # noqa: E402
from warpfold._adapters.jax.primitives import register, register_handlers  # noqa: E402
from warpfold._operation import OPERATIONS  # noqa: E402

__all__ = ["ADAPTER"]

register_handlers()
for _operation in OPERATIONS:
    register(_operation)
