"""Calls of warpfold.cute and what they should give. This needs no CuTe DSL."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import oracle

BLOCKS, THREADS = 3, 256


@dataclass(frozen=True)
class Case:
    """`call` takes the module and a thread's items, and `expect` all: x[member, item, group]."""

    dtype: str
    members: int
    items: int
    call: Callable
    expect: Callable
    results: int = 1


def flat(x):
    return x.reshape(-1, x.shape[2])


def total(x, join=np.add):
    return oracle.tree(join, flat(x))


def each(x, join=np.add):
    return oracle.tree(join, x)


def scanned(x, join=np.add, identity=None):
    """A thread's items come before the next thread's."""
    return oracle.scan(join, flat(x), 0, identity).reshape(x.shape)


def centred_squares(coop, x):
    centred = x - coop.block.sum(x) * (1 / THREADS)
    return coop.block(THREADS).sum(centred * centred) + coop.row(64).max(x)


def expect_centred_squares(x):
    centred = x - total(x) * np.float32(1 / THREADS)
    tops = x.reshape(-1, 64, 1, BLOCKS).max(axis=1).repeat(64, axis=0)
    return total(centred * centred) + tops


def batches_of_one_layout(coop, x):
    """Both travel as pairs of 16-bit words, and the linker must inline both."""
    import cutlass

    bits = coop.warp.reduce_each([x[i].bitcast(cutlass.Int16) for i in range(2)], max)
    return (*coop.warp.reduce_each((x[0], x[1])), *(one.bitcast(cutlass.Float16) for one in bits))


def expect_batches_of_one_layout(x):
    tops = each(x.astype("f2").view("i2"), np.maximum).view("f2")
    return np.concatenate([each(x), tops], axis=1)


def sum_of_too_many(coop, x):
    return coop.warp.sum(x, valid=coop.warp.size().to(x.dtype) << 32)


def places(coop, _x):
    row = coop.row(64)
    row.sync()
    return row.index(), row.rank(), row.size(), coop.block.size()


def expect_places(_x):
    thread = np.arange(THREADS)
    return np.stack(np.broadcast_arrays(thread // 64, thread % 64, 64, THREADS), axis=1)[..., None]


INTEGERS = [f"{sign}{bits}" for sign in ("Int", "Uint") for bits in (8, 16, 32, 64)]
REALS = ["Float16", "BFloat16", "Float32", "Float64"]

CASES = {
    **{
        f"sum_{dtype}": Case(dtype, 32, 1, lambda coop, x: coop.warp.sum(x), total)
        for dtype in INTEGERS + REALS
    },
    "row_sum": Case("Float32", 128, 1, lambda coop, x: coop.row(128).sum(x), total),
    "row_sum_of_items": Case("BFloat16", 64, 8, lambda c, x: c.row(64, THREADS).sum(x), total),
    "block_sum": Case("Float64", THREADS, 1, lambda coop, x: coop.block.sum(x), total),
    "each": Case("Float32", 32, 5, lambda coop, x: coop.warp.reduce_each(x), each, 5),
    "each_of_a_tuple": Case(
        "Int8", 4, 3, lambda c, x: c.warp(4).reduce_each((x[0], x[1], x[2])), each, 3
    ),
    "each_of_a_row": Case("Float32", 128, 2, lambda c, x: c.row(128).reduce_each(x), each, 2),
    "scatter": Case(
        "Float32", 8, 8, lambda c, x: c.warp(8).reduce_scatter(x), lambda x: each(x)[0, :, None]
    ),
    "scatter_among_few": Case(
        "Int64",
        4,
        8,
        lambda coop, x: coop.warp(4).reduce_scatter(x),
        lambda x: each(x).reshape(2, 4, -1).swapaxes(0, 1),
        2,
    ),
    "min": Case("Uint32", 32, 1, lambda c, x: c.warp.min(x), lambda x: total(x, np.minimum)),
    "xor": Case(
        "Int16",
        16,
        1,
        lambda coop, x: coop.warp(16).reduce(x, operator.xor),
        lambda x: total(x, np.bitwise_xor),
    ),
    "count": Case("Int32", 32, 1, lambda c, x: c.warp.sum(x > 0), lambda x: (x > 0).sum(axis=0)),
    "inclusive": Case("Float32", THREADS, 2, lambda c, x: c.block.inclusive_scan(x), scanned, 2),
    "exclusive": Case(
        "Int32",
        32,
        1,
        lambda coop, x: coop.warp.exclusive_scan(x, operator.mul),
        lambda x: scanned(x, np.multiply, 1),
    ),
    "init_and_valid": Case(
        "Float16",
        64,
        2,
        lambda c, x: c.row(64).sum(x, 0.5, 77),
        lambda x: 0.5 + oracle.tree(np.add, flat(x)[:77]),
    ),
    "valid_past_32_bits": Case("Int64", 32, 1, sum_of_too_many, total),
    "reverse": Case(
        "Float32",
        32,
        1,
        lambda c, x: c.warp.inclusive_scan(x, reverse=True),
        lambda x: scanned(x[::-1])[::-1],
    ),
    "broadcast": Case("Float16", 128, 1, lambda c, x: c.row(128).broadcast(x, 77), lambda x: x[77]),
    "places": Case("Int32", THREADS, 1, places, expect_places, 4),
    "several_calls": Case("Float32", THREADS, 1, centred_squares, expect_centred_squares),
    "one_layout": Case(
        "Float16", 32, 2, batches_of_one_layout, expect_batches_of_one_layout, results=4
    ),
}
