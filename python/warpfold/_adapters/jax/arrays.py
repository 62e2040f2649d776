"""JAX's arrays and tracers. Every operation goes through its primitive, eager or not."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer

from warpfold._adapters.base import Array, Arrays, Differentiator, Shape, Steps, numpy_dtype
from warpfold._adapters.jax import lent, views
from warpfold._adapters.jax.calls import varying_axes, varying_over
from warpfold._allocator import Queue
from warpfold._core import DType

BINDERS: dict[str, Callable[[Any], Any]] = {}
"""By the name of an operation, the function that binds its primitive to its arguments."""


def _device_of(x: Array) -> Any:
    """None unless it is an array on one device."""
    return None if isinstance(x, Tracer) or len(x.devices()) != 1 else next(iter(x.devices()))


class JaxAdapter(Differentiator):
    array_type = jax.Array
    label = "a JAX array"

    def adopt(self, x: Array, argument: str) -> Array:
        if not isinstance(x, Tracer) and x.is_deleted():
            raise ValueError(f"{argument} has been deleted or donated")
        return x

    def convert(self, values: Any, dtype: DType, like: Array) -> Array:
        host = np.array(values, numpy_dtype(dtype))
        narrow = host.astype(numpy_dtype(self.narrowed(dtype)), copy=False)
        if host.dtype.kind in "iu" and (narrow != host).any():
            raise OverflowError("JAX has only 32 bits, unless jax_enable_x64 is set")
        with jax.default_device(_device_of(like)):  # where device_put would commit it
            return jnp.asarray(narrow)

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        device = _device_of(like)
        if device is None:
            return jnp.zeros(shape, numpy_dtype(dtype))
        return lent.zeros(shape, numpy_dtype(dtype), device, like.committed)

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return jnp.broadcast_to(x, shape)

    def cast(self, x: Array, dtype: DType) -> Array:
        return x.astype(numpy_dtype(self.narrowed(dtype)))

    def dense(self, x: Array) -> Array:
        return x

    def narrowed(self, dtype: DType) -> DType:
        return self.read_dtype(jax.dtypes.canonicalize_dtype(numpy_dtype(dtype)), "dtype")

    def wait_for_size(self, count: Array) -> int | None:
        known = count.to_concrete_value() if isinstance(count, Tracer) else count
        return None if known is None else int(known)

    def known_items(self, x: Array) -> "np.ndarray[Any, Any] | None":
        return np.asarray(x) if getattr(_device_of(x), "platform", None) == "cpu" else None

    def claim_output(self, out: Array) -> None:
        raise TypeError("out cannot be given, since JAX's arrays never change")

    def runs_directly(self, given: Sequence[Any], out: Array) -> bool:
        return False

    def call_registered(self, name: str, given: Sequence[Any]) -> Any:
        return BINDERS[name](given)

    def lends_memory(self, arrays: Sequence[Array]) -> bool:
        return True  # `export` refuses a tracer

    def export(self, x: Array) -> object:
        return lent.export(x)

    def queue(self, x: Array) -> Queue:
        return lent.QUEUE

    def finish(self, result: Array) -> Array:
        lent.wait_for(_device_of(result))
        return result

    def where(self, condition: Array, if_true: Any, if_false: Any) -> Array:
        return jnp.where(condition, if_true, if_false)

    def roll(self, x: Array, shift: int, axis: int) -> Array:
        return jnp.roll(x, shift, axis)

    def take(self, x: Array, indices: Array, axis: int) -> Array:
        return jnp.take(x, indices, axis, mode="clip")

    def arange(self, count: int, like: Array) -> Array:
        return jnp.arange(count)

    def count_up_to(self, ascending: Array, limits: Array) -> Array:
        return jnp.searchsorted(ascending, limits, side="right")

    def constant(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def pull_back(self, function: Steps, primals: Arrays, incoming: Arrays) -> Arrays:
        """The rules follow PyTorch, whose complex gradients are the conjugates of JAX's."""

        def varying(*arrays: Array) -> Arrays:  # in `shard_map`, a result may be a constant
            pairs = zip(function(*arrays), incoming, strict=True)
            return [varying_over(varying_axes(jax.typeof(like)), x) for x, like in pairs]

        gradients = jax.vjp(varying, *primals)[1]([each.conj() for each in incoming])
        return [each.conj() for each in gradients]

    def push_forward(self, function: Steps, primals: Arrays, tangents: Arrays) -> Arrays:
        return list(jax.jvp(function, primals, tangents)[1])

    def map_each(self, function: Steps, batches: Arrays) -> Arrays:
        return list(jax.lax.map(lambda members: function(*members), batches))


class _PublicAdapter(JaxAdapter):
    """For the public functions, in which a call follows each view."""

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return views.note_broadcast(super().broadcast(x, shape), x)

    def permute(self, x: Array, order: Sequence[int]) -> Array:
        return views.note_permuted(super().permute(x, order), x, order)


ADAPTER = _PublicAdapter()
DIFFERENTIATOR = JaxAdapter()
