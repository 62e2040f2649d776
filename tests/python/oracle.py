"""The library's order of operations, along the first axis. It shares no code with the library."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

Join = Callable[[np.ndarray, np.ndarray], np.ndarray]


def tree(join: Join, x: np.ndarray) -> np.ndarray:
    head = 1 << (len(x).bit_length() - 1)
    if head != len(x):
        return join(tree(join, x[:head]), tree(join, x[head:]))
    return x if head == 1 else tree(join, join(x[0::2], x[1::2]))


def prefixes(join: Join, x: np.ndarray, init: np.ndarray | None = None) -> np.ndarray:
    """Item m - 1 is prefix(m) = prefix(m - b) + tree(x[m - b : m]), for the lowest bit b of m."""
    trees = [x]
    while len(trees[-1]) > 1:
        trees.append(join(trees[-1][0:-1:2], trees[-1][1::2]))
    results = np.empty_like(x)
    for level in reversed(range(len(trees))):
        b, blocks = 1 << level, trees[level][::2]
        results[b - 1 : b] = blocks[:1] if init is None else join(init, blocks[:1])
        later = np.arange(3 * b, len(x) + 1, 2 * b)
        results[later - 1] = join(results[later - b - 1], blocks[1:])
    return results


def reductions(join: Join, x: np.ndarray) -> np.ndarray:
    """Item i is tree(x[: i + 1]), which is the order of a sum of floats."""
    results, index = x.copy(), np.arange(len(x))
    for level in range(len(x).bit_length()):
        later = index[index >> level & 1 == 1]
        results[later] = join(results[(later >> level << level) - 1], results[later])
    return results


def scan(
    join: Join, x: np.ndarray, axis: int, identity: float | None, reverse: bool = False
) -> np.ndarray:
    """With an identity, it is exclusive."""
    step = -1 if reverse else 1
    order = reductions if join is np.add and x.dtype.kind in "fc" else prefixes
    results = order(join, np.moveaxis(x, axis, 0)[::step])
    if identity is not None:
        results = np.concatenate([np.full_like(results[:1], identity), results[:-1]])
    return np.moveaxis(results[::step], 0, axis)


def reduce(join: Join, x: np.ndarray, axis: int) -> np.ndarray:
    return tree(join, np.moveaxis(x, axis, 0))[0]


def segments_of(x: np.ndarray, axis: int, offsets: np.ndarray) -> list[np.ndarray]:
    return [x.take(np.arange(begin, end), axis) for begin, end in pairwise(offsets)]


def multiply(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """NumPy's complex product may fuse its steps."""
    if a.dtype.kind != "c":
        return a * b
    product = np.empty(np.broadcast(a, b).shape, a.dtype)
    product.real = a.real * b.real - a.imag * b.imag
    product.imag = a.real * b.imag + a.imag * b.real
    return product


def compose(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The last axis has a gate and a state, neither of them 0. Products stay in range."""
    gate = multiply(earlier[..., 0], later[..., 0])
    return np.stack([gate, multiply(later[..., 0], earlier[..., 1]) + later[..., 1]], axis=-1)
