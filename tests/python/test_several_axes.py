"""Several axes are read where they lie, with the bits of a copy that makes them one."""

import tracemalloc

import numpy as np
import pytest
from libraries import Library, assert_same_bits, on_both_backends, random_items

import warpfold as wf

# A shape in memory, the view of it, and the axes.
VIEWS = {
    "batch norm": ((6, 5, 14, 14), lambda x: x, (0, 2, 3)),
    "channels last": ((3, 9, 11, 40), lambda x: x.swapaxes(1, 3).swapaxes(2, 3), None),
    "transposed": ((300, 70), lambda x: x.T, None),
    "sliced": ((90, 128), lambda x: x[:, 3:103], None),
    "stepped": ((20, 3, 8, 64), lambda x: x[::2], (0, 2)),
}
every_view = pytest.mark.parametrize("view", VIEWS)


@on_both_backends
@every_view
@pytest.mark.parametrize("name", ["sum", "max", "var", "argmax", "cumsum"])
def test_the_bits_of_one_axis(library: Library, name, view):
    shape, arrange, axes = VIEWS[view]
    axes = None if name in ("argmax", "cumsum") else axes
    x = random_items(np.random.default_rng(1), shape, "float32")
    listed = range(x.ndim) if axes is None else axes
    moved = np.moveaxis(arrange(x), listed, range(-len(listed), 0))
    rows = np.ascontiguousarray(moved).reshape(*moved.shape[: -len(listed)], -1)
    call = getattr(wf, name)
    found = call(arrange(library.put(x)), axes)
    assert_same_bits(library.get(found), np.asarray(call(rows, -1)))


@every_view
@pytest.mark.parametrize("name", ["sum", "mean", "cumsum"])
def test_no_copy_is_made(name, view):
    shape, arrange, axes = VIEWS[view]
    x = arrange(np.ones((16 * shape[0], *shape[1:]), np.float32))
    call, axes = getattr(wf, name), None if name == "cumsum" else axes
    out = np.asarray(call(x, axes))
    tracemalloc.start()
    call(x, axes, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.07 * x.nbytes
