"""Gives each trial the GPU's memory as the first one found it."""

import time

import torch

# Kernels run a sixth slower for some 30 ms after the last trial's gigabytes have been freed.
_SECONDS_TO_SETTLE = 0.25


def release_and_settle() -> None:
    torch.cuda.empty_cache()
    time.sleep(_SECONDS_TO_SETTLE)
