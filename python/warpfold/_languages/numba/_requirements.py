"""Importing this says what is wrong with the installed Numba, where Numba itself would not."""

from importlib import import_module

import numpy as np

_CURE = "Install it with: pip install 'warpfold[numba]'"

try:
    _cuda = import_module("numba.cuda")
    if _cuda.config.ENABLE_CUDASIM:
        raise RuntimeError(
            "warpfold.coop cannot run on Numba's simulator: unset NUMBA_ENABLE_CUDASIM"
        )
    import_module("numba.cuda.launchconfig")
    import_module("numba.cuda.np.arrayobj")  # or the first kernel would
except ImportError as error:
    raise ImportError(f"warpfold.coop needs numba-cuda 0.30.4 ({error}). {_CURE}") from error
except AttributeError as error:
    if "row_stack" not in str(error):
        raise
    raise ImportError(
        f"this numba-cuda cannot compile any kernel under NumPy {np.__version__}, because it uses "
        "np.row_stack, which NumPy 2.5 dropped. Install an older one with: pip install 'numpy<2.5'"
    ) from error
