"""A wrong call raises TypeError or ValueError, names the argument, and writes nothing."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as some
from libraries import NUMPY, TORCH_GPU, Library, case

import warpfold as wf

# Each takes x and out, which are float32 of shape (3, 4).
WRONG_CALLS = [
    (ValueError, "axis 2 is out", lambda x, out: wf.cumsum(x, 2, out=out)),
    (ValueError, "axis -3 is out", lambda x, out: wf.softmax(x, -3, out=out)),
    (ValueError, "axis names one axis twice", lambda x, out: wf.sum(x, (0, -2))),
    (TypeError, "axis must be an integer", lambda x, out: wf.cumsum(x, 1.0, out=out)),
    (TypeError, "axis must be an integer", lambda x, out: wf.cumsum(x, True, out=out)),
    (TypeError, "axis must be an integer", lambda x, out: wf.argmax(x, (0, 1))),
    (TypeError, "axis and dim", lambda x, out: wf.cumsum(x, 0, dim=0, out=out)),
    (TypeError, "keepdims and keepdim", lambda x, out: wf.sum(x, keepdims=True, keepdim=True)),
    (TypeError, "keepdim must be", lambda x, out: wf.argmin(x, keepdim="no")),
    (TypeError, "reverse must be", lambda x, out: wf.cumsum(x, 0, reverse="no", out=out)),
    (TypeError, "dtype: the dtype", lambda x, out: wf.cumsum(x, 0, dtype=object, out=out)),
    (TypeError, "dtype is int8", lambda x, out: wf.cummax(x, 0, dtype="int8")),
    (TypeError, "accumulate: the dtype", lambda x, out: wf.cumsum(x, 0, accumulate="x", out=out)),
    (TypeError, "accumulate is int32", lambda x, out: wf.cumsum(x, 0, accumulate="int32", out=out)),
    (
        TypeError,
        "accumulate is 'acc",
        lambda x, out: wf.sum(x, dtype=complex, accumulate="accurate"),
    ),
    (ValueError, "out has shape", lambda x, out: wf.cumsum(x, out=out)),
    (ValueError, "out has shape", lambda x, out: wf.sum(x, 0, out=out)),
    (ValueError, "out has shape", lambda x, out: wf.rms_norm(x[:2], out=out)),
    (TypeError, "out has dtype", lambda x, out: wf.cumsum(x, 0, dtype="float64", out=out)),
    (TypeError, "out is of type list", lambda x, out: wf.cumsum(x, 0, out=[0])),
    (ValueError, "out partly overlaps x", lambda x, out: wf.cumsum(out[:2], 0, out=out[1:])),
    (ValueError, "out overlaps x", lambda x, out: wf.sum(out, 0, out=out[0])),
    (ValueError, "out overlaps weight", lambda x, out: wf.rms_norm(x, out[0], out=out)),
    (ValueError, "offsets must go", lambda x, out: wf.cumsum(x, 0, offsets=[0, 4], out=out)),
    (ValueError, "offsets must go", lambda x, out: wf.cumsum(x, 0, offsets=[], out=out)),
    (ValueError, "offsets must go", lambda x, out: wf.cumsum(x, offsets=range(1 << 80))),
    (TypeError, "keys cannot be read", lambda x, out: wf.cumsum(x[0], keys=[0.1, 0.2, 0.3, 0.4])),
    (TypeError, "flags cannot be read", lambda x, out: wf.cumsum(x[0], flags=["0"] * 4)),
    (TypeError, "weight cannot be read", lambda x, out: wf.rms_norm(x, [None] * 4, out=out)),
    (TypeError, "bias cannot be read", lambda x, out: wf.layer_norm(x, bias=[np.csingle(1j)] * 4)),
    (TypeError, "offsets has dtype", lambda x, out: wf.cumsum(x, 0, offsets=x[0], out=out)),
    (TypeError, "only one of", lambda x, out: wf.cumsum(x[0], flags=[1] * 4, keys=[1] * 4)),
    (ValueError, "keys has shape", lambda x, out: wf.cumsum(x[0], keys=[1], out=out[0])),
    (ValueError, "x has no items", lambda x, out: wf.max(x[:0], 0, out=out[0])),
    (ValueError, "weight has shape", lambda x, out: wf.rms_norm(x, x[0, :3], out=out)),
    (ValueError, "bias has shape", lambda x, out: wf.layer_norm(x, bias=x, out=out)),
    (ValueError, "residual has shape", lambda x, out: wf.rms_norm(x, residual=x[0], out=out)),
    (ValueError, "eps is -1", lambda x, out: wf.rms_norm(x, eps=-1, out=out)),
    (TypeError, "eps must be", lambda x, out: wf.rms_norm(x, eps=None, out=out)),
    (ValueError, "a has shape", lambda x, out: wf.linear_recurrence(x[:2], x)),
    (ValueError, "initial has shape", lambda x, out: wf.linear_recurrence(x, x, initial=x[0])),
    (TypeError, "initial cannot be read", lambda x, out: wf.linear_recurrence(x, x, initial=1j)),
    (TypeError, "op must be", lambda x, out: wf.scan(x, max, 0, out=out)),
    (ValueError, "op must be", lambda x, out: wf.scan(x, "a\0", 0, out=out)),
    (ValueError, "initial must be", lambda x, out: wf.scan(x, "a", 0, exclusive=True, out=out)),
]


@pytest.mark.parametrize("library", [case(NUMPY), case(Library("torch")), case(TORCH_GPU)])
def test_wrong_calls(library: Library):
    x, out = (library.put(np.full((3, 4), value, np.float32)) for value in (1, 7))
    for error, words, call in WRONG_CALLS:
        with pytest.raises(error, match=words):
            call(x, out)
        assert (library.get(out) == 7).all(), words


@pytest.mark.parametrize(
    "x",
    [
        np.ones(2, np.longdouble),
        np.array(["a"]),
        np.zeros(2, "datetime64[s]"),
        [[1], [2, 3]],
        [1 << 70],
        None,
        np.ma.array([1, 2], mask=[0, 1]),
        torch.ones(2).to(torch.float8_e5m2),
        torch.ones(2).to_sparse(),
        torch.ones(2).to_mkldnn(),
    ],
    ids=lambda x: type(x).__name__,
)
def test_unsupported_input(x):
    for call in (wf.cumsum, wf.sum, wf.softmax):
        with pytest.raises(TypeError, match=r"^x\b"):
            call(x)


def test_an_out_that_cannot_be_written():
    x = np.ones(4)
    for out, words in [
        (np.broadcast_to(x.copy(), 4), "out is read-only"),
        (x.astype(x.dtype.newbyteorder()), "out is not aligned, or not in"),
        (np.lib.stride_tricks.as_strided(x.copy(), (4,), (0,)), "strides of out"),
        (np.ma.array(x), "out is a masked array"),
        (torch.ones(4), "out is a PyTorch tensor, and must be a NumPy array"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            wf.cumsum(x, out=out)
        assert (np.asarray(out) == 1).all()


def test_an_out_that_is_filled_by_a_copy_is_checked_too():
    x = torch.ones(2, 3)
    for error, given_x, out in [
        ("out is on meta, but x is on cpu", x, x.to("meta")),
        ("strides of out", x, torch.ones(1).expand(2, 3)),
        (
            "strides of out",
            x.numpy(),
            np.lib.stride_tricks.as_strided(np.ones(3, "f"), x.shape, (0, 4)),
        ),
        ("an input requires a gradient", x.clone().requires_grad_(), x.clone()),
    ]:
        with pytest.raises(ValueError, match=error):
            wf.softmax(given_x, 0, out=out)
    with pytest.raises(ValueError, match="strides of out"):
        wf.cumsum(x[0], flags=[1, 0, 1], out=torch.ones(1).expand(3))


def test_a_scan_between_tensors_of_which_one_has_no_plain_memory():
    x = torch.ones(4)
    for out in (x.to("meta"), x.to_sparse(), x.to_mkldnn()):
        with pytest.raises((TypeError, ValueError), match=r"^out\b"):
            wf.cumsum(x, out=out)
        with pytest.raises((TypeError, ValueError), match=r"\bx\b"):
            wf.cumsum(out, out=x)


def test_a_meta_tensor_beside_a_real_one():
    x = torch.ones(4, requires_grad=True)
    with pytest.raises(ValueError, match="weight is on meta, but x is on cpu"):
        wf.rms_norm(x, x.to("meta"))
    with pytest.raises(ValueError, match="b is on cpu, but a is on meta"):
        wf.linear_recurrence(x.to("meta"), x)
    with pytest.raises(ValueError, match="offsets is on meta"):
        wf.cumsum(x, offsets=torch.tensor([0, 4], device="meta"))


def test_a_missing_weight_has_no_gradient():
    import warpfold.torch  # noqa: F401

    x = torch.ones(4)
    with pytest.raises(ValueError, match="there is no weight"):
        torch.ops.warpfold.rms_norm_backward(x, x, None, None, 0.0, True)


def test_a_view_whose_storage_was_freed():
    x, freed = torch.ones(4), torch.ones(8)[4:]
    freed.untyped_storage().resize_(0)
    for argument, call in [
        ("x", lambda: wf.cumsum(freed)),
        ("out", lambda: wf.cumsum(x, out=freed)),
        ("weight", lambda: wf.rms_norm(x, freed)),
    ]:
        with pytest.raises(ValueError, match=f"{argument} has no memory"):
            call()


@pytest.mark.parametrize("offsets", [[1, 4], [0, 3], [0, 5], [0, 3, 2, 4], [0, -1, 4]])
def test_offsets_in_the_hosts_memory_are_checked(offsets):
    with pytest.raises(ValueError, match="offsets must go from 0 to the length, 4"):
        wf.cumsum(np.ones(4), offsets=np.array(offsets, np.int32))


def test_an_expression_needs_a_gpu():
    with pytest.raises(ValueError, match="x is on the CPU"):
        wf.scan(np.ones(4), "a + b")


def test_jaxs_arrays_never_change():
    import jax

    x = jax.numpy.ones(4)
    with pytest.raises(TypeError, match="out cannot be given"):
        wf.cumsum(x, out=x)


def test_keys_that_jax_would_wrap():
    import jax

    with pytest.raises(TypeError, match="keys cannot be read"):
        wf.cumsum(jax.numpy.ones(2), keys=[0, 1 << 32])


@pytest.mark.gpu
def test_mixed_devices():
    x, on_host = torch.ones(4, device="cuda"), torch.zeros(4)
    with pytest.raises(ValueError, match="out is on the CPU, but x is on GPU 0"):
        wf.cumsum(x, out=on_host)
    with pytest.raises(ValueError, match="weight is on the CPU, but x is on GPU 0"):
        wf.rms_norm(x.requires_grad_(), on_host)
    with pytest.raises(TypeError, match="offsets is a NumPy array"):
        wf.cumsum(x, offsets=np.array([0, 4]))
    assert not on_host.any()


ODDITIES = [
    *(None, True, 0, -1, 2, 1 << 80, 0.5, np.nan, 1j, "", "accurate", "int8", b"\0", (), [0, 3]),
    *((0, 1), [[1.0]], {}, object(), float, np.float16, torch.bfloat16, np.int64(1), np.ones(())),
    *(
        np.ones(3),
        np.ones((3, 3), np.float32),
        np.zeros((0, 3)),
        np.array([0, 3]),
        np.ones(3, bool),
    ),
    *(np.ones(3, complex), torch.ones(3), torch.ones(3, 3).half(), torch.tensor([0, 3])),
]
PARAMETERS = {
    wf.cumprod: "axis exclusive dtype accumulate offsets flags keys out",
    wf.max: "axis keepdims dtype accumulate offsets out",
    wf.cumargmin: "axis reverse offsets out",
    wf.layer_norm: "weight bias eps out",
    wf.rms_norm: "weight residual",
    wf.softmax: "axis dim out",
    wf.linear_recurrence: "axis initial offsets return_final",
}


@pytest.mark.parametrize("call", PARAMETERS)
@settings(max_examples=300)
@given(some.data())
def test_any_arguments_give_a_result_or_a_refusal(call, data):
    anything = some.sampled_from(ODDITIES)
    array = some.sampled_from(ODDITIES[-10:]) | anything
    arrays = [data.draw(array) for _ in range(2 if call is wf.linear_recurrence else 1)]
    names = some.sampled_from(PARAMETERS[call].split())
    options = data.draw(some.dictionaries(names, anything, max_size=2))
    try:
        result = call(*arrays, **options)
    except (TypeError, ValueError):
        return
    assert hasattr(result[0] if isinstance(result, tuple) else result, "shape")
