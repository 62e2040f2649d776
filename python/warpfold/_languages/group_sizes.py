"""The sizes that a group can have, for each language that refuses a wrong one in its own way."""

MAX_THREADS = 1024
_WIDTHS = (1, 2, 4, 8, 16, 32)


def fault_in(kind: str, threads: int, block_threads: int | None = None) -> str | None:
    """The rule that a warp, row or block of that size breaks, if any."""
    if kind == "warp" and threads not in _WIDTHS:
        return f"a warp's width must be 1, 2, 4, 8, 16 or 32, not {threads}"
    for size in (threads, block_threads):
        if size is not None and not 1 <= size <= MAX_THREADS:
            return f"a block has from 1 to {MAX_THREADS} threads, not {size}"
    if kind == "row" and threads not in _WIDTHS and threads % 32 != 0:
        return f"a row must be a power of two up to 32 threads, or a multiple of 32, not {threads}"
    if block_threads is not None and block_threads % threads != 0:
        return f"a block of {block_threads} threads is not a whole number of rows of {threads}"
    return None
