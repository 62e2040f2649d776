"""The one-line switch, which routes PyTorch's own operators to warpfold."""
