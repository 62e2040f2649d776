"""The package's own exception."""


class CompileError(ValueError):
    """NVRTC refused a kernel, usually for its operator. The text is the compiler's message."""

    __module__ = "warpfold"
