"""The array libraries, each with a way from NumPy and back."""

import importlib
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from hypothesis import strategies

bfloat16 = np.dtype(ml_dtypes.bfloat16)


@dataclass(frozen=True)
class Library:
    name: str
    device: str = "cpu"

    def put(self, x: np.ndarray) -> Any:
        """A dense copy."""
        x = np.array(x, order="C")
        module = importlib.import_module(self.name)
        if self.name == "torch":
            bits = module.from_numpy(x.view(np.int16) if x.dtype == bfloat16 else x)
            return bits.view(getattr(module, x.dtype.name)).to(self.device)
        if self.name == "jax":
            return module.device_put(x, module.devices(self.device)[0])
        return module.asarray(x)

    def get(self, x: Any) -> np.ndarray:
        """Checks that it is this library's, and on this device."""
        module = importlib.import_module(self.name)
        if self.name == "torch":
            assert x.device.type == self.device
            if x.dtype == module.bfloat16:
                return x.detach().view(module.int16).cpu().numpy().view(bfloat16)
            return x.detach().cpu().numpy()
        if self.name == "jax":
            assert x.devices() == {module.devices(self.device)[0]}
            return np.asarray(x)
        assert isinstance(x, module.ndarray | np.generic)
        return x.get() if self.name == "cupy" else np.asarray(x)

    def lay_out(self, x: np.ndarray, layout: str) -> Any:
        """The same items, somewhere else in memory."""
        if layout == "transposed" and x.ndim > 1:
            return self.put(x.swapaxes(0, -1)).swapaxes(0, -1)
        if layout == "spaced":
            return self.put(np.repeat(x, 2, axis=-1))[..., ::2]
        if layout == "shifted":
            return self.put(np.concatenate([x.ravel()[:1], x.ravel()]))[1:].reshape(x.shape)
        if layout == "backwards" and self.name != "torch":
            return self.put(x[::-1])[::-1]
        return self.put(x)


NUMPY = Library("numpy")
TORCH_GPU = Library("torch", "cuda")
CUPY = Library("cupy", "cuda")


def case(library: Library) -> Any:
    marks = [pytest.mark.gpu] if library.device == "cuda" else []
    return pytest.param(library, marks=marks, id=f"{library.name}-{library.device}")


on_both_backends = pytest.mark.parametrize("library", [case(NUMPY), case(TORCH_GPU)])
in_every_library = pytest.mark.parametrize(
    "library",
    [
        case(each)
        for each in (
            NUMPY,
            Library("torch"),
            Library("jax"),
            TORCH_GPU,
            CUPY,
            Library("jax", "cuda"),
        )
    ],
)
on_both_devices = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
)

layouts = strategies.sampled_from(["dense", "transposed", "spaced", "shifted", "backwards"])
generators = strategies.integers(0, 1 << 32).map(np.random.default_rng)


@strategies.composite
def shapes_and_axes(draw: strategies.DrawFn) -> tuple[tuple[int, ...], int]:
    """The axis may be longer than a block of either backend takes."""
    others = draw(strategies.lists(strategies.sampled_from([1, 2, 3, 8, 33]), max_size=2))
    lengths = [1, 2, 7, 32, 100, 1025, 9000, 70001]
    length = draw(strategies.sampled_from([n for n in lengths if n * np.prod(others) < 3e5]))
    axis = draw(strategies.integers(0, len(others)))
    return (*others[:axis], length, *others[axis:]), axis


def random_items(random: np.random.Generator, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    if dtype.kind == "c":
        return (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(dtype)
    return random.normal(size=shape).astype(dtype)


def random_weights(random: np.random.Generator, shape, dtype, axis: int = 0) -> np.ndarray:
    """Non-negative, and half of them zero. Along the axis their sizes cross the type's whole range,
    or a random part of it."""
    limits = np.finfo(np.float64 if dtype == "float64" else np.float32)
    ends = np.array([limits.minexp - 10, limits.maxexp - 2 - shape[axis].bit_length()])
    if random.random() < 0.7:
        ends = np.sort(random.integers(*ends, 2)) if random.random() < 0.5 else ends * 0
    exponents = np.linspace(*ends, shape[axis]).astype(int)
    lines = np.moveaxis(random.random(shape) * (random.random(shape) < 0.5), axis, -1)
    return np.ascontiguousarray(np.moveaxis(np.ldexp(lines, exponents), -1, axis).astype(dtype))


def assert_monotone(weights: np.ndarray, sums: np.ndarray, axis: int = 0) -> None:
    steps = np.diff(sums.astype(np.float64), axis=axis, prepend=0)
    assert (steps >= 0).all()
    assert (steps[weights == 0] == 0).all()
    assert (sums >= weights).all()


def random_offsets(random: np.random.Generator, length: int) -> np.ndarray:
    """Some segments are empty."""
    borders = random.integers(0, length + 1, random.integers(0, 12))
    return np.sort([0, *borders, *borders[:1], length]).astype(random.choice(["int32", "int64"]))


def assert_same_bits(found: np.ndarray, expected: np.ndarray) -> None:
    """Any NaN counts as any other."""
    expected = np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if found.dtype == bfloat16:
        found, expected = found.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(found, expected)
    if found.dtype.kind == "f":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(found[zeros]), np.signbit(expected[zeros]))
