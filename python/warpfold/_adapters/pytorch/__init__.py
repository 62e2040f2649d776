"""PyTorch's adapter. Importing it registers every operation in `torch.ops.warpfold`."""

# ruff: noqa: E402
from warpfold._frameworks import require_supported

require_supported("torch")  # first, since an older one would fail below with no clear cause

from warpfold._adapters.pytorch.operators import register
from warpfold._adapters.pytorch.tensors import ADAPTER
from warpfold._operation import OPERATIONS
from warpfold._short_cuts import READY

__all__ = ["ADAPTER"]

for _operation in OPERATIONS:
    register(_operation)
READY.append(True)
