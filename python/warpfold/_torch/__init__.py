"""PyTorch's side of the calls. Importing it registers the operators in `torch.ops.warpfold`."""

from warpfold._torch import folds, recurrence, rows

__all__ = ["folds", "recurrence", "rows"]
