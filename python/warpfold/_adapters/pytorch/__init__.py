"""PyTorch's adapter. Importing it registers every operation in `torch.ops.warpfold`."""

from warpfold._adapters.pytorch.operators import register
from warpfold._adapters.pytorch.tensors import ADAPTER
from warpfold._operation import OPERATIONS

__all__ = ["ADAPTER"]

for _operation in OPERATIONS:
    register(_operation)
