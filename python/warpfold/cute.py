"""The collectives inside a `@cute.kernel` function of CuTe DSL, with the bits of C++.

For example::

    import warpfold.cute as coop

    total = coop.warp.sum(x)
    totals = coop.warp(4).reduce_each((x, y))
    squares = coop.row(128).sum(x * x)
"""

from importlib.util import find_spec

if find_spec("cutlass") is None:
    raise ModuleNotFoundError(
        "warpfold.cute needs CuTe DSL. Install it with: pip install 'warpfold[cute]'",
        name="cutlass",
    )

from warpfold._languages.cute.groups import Block as _Block
from warpfold._languages.cute.groups import Warp as _Warp
from warpfold._languages.cute.groups import row

__all__ = ["block", "row", "warp"]

warp = _Warp("warp32")
block = _Block("block")
