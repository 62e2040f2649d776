"""What the host pays in PyTorch: for small calls, and in a whole model's steps."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import warpfold as wf
import warpfold.torch
from runner.cases import Case, Clock, Contender, Role, Trial
from runner.errors import TrialError
from runner.python.decoder import CACHED, VOCABULARY, Decoder
from runner.python.host import Counted

_ROWS, _WIDTH = 8, 1024

# By name: our call and PyTorch's, of the items and a weight.
_SMALL_CALLS: dict[str, tuple[Callable[[Tensor, Tensor], Tensor], ...]] = {
    "sum": (lambda x, _: wf.sum(x, 1), lambda x, _: torch.sum(x, 1)),
    "cumsum": (lambda x, _: wf.cumsum(x, 1), lambda x, _: torch.cumsum(x, 1)),
    "softmax": (lambda x, _: wf.softmax(x, -1), lambda x, _: torch.softmax(x, -1)),
    "rms_norm": (
        lambda x, weight: wf.rms_norm(x, weight, 1e-6),
        lambda x, weight: functional.rms_norm(x, (_WIDTH,), weight, 1e-6),
    ),
}
_NORMS = {"warpfold": warpfold.torch.RMSNorm, "torch": torch.nn.RMSNorm}
_LABELS = {"warpfold": "warpfold", "switch": "Through the switch", "torch": "PyTorch"}


@dataclass
class _Repeated:
    """A sample is the mean of several calls, and starts with an idle GPU."""

    call: Callable[[], Tensor]
    expected: Tensor
    calls: int
    tolerance: float = 1e-4
    waits: bool = False
    """Whether the GPU's time counts too."""
    is_switched: bool = False

    def launch(self) -> float:
        with warpfold.torch.enabled(self.is_switched):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(self.calls):
                self.call()
            if self.waits:
                torch.cuda.synchronize()
            return (time.perf_counter() - start) / self.calls

    def check(self) -> None:
        with warpfold.torch.enabled(self.is_switched):
            found = self.call()
        error = (found.float() - self.expected.float()).norm() / self.expected.float().norm()
        if not error < self.tolerance:
            raise TrialError(f"the result is off by {error:.2g}")


def _small_inputs(requires_grad: bool) -> list[Tensor]:
    shapes = ((_ROWS, _WIDTH), (_WIDTH,))
    return [torch.randn(it, device="cuda", requires_grad=requires_grad) for it in shapes]


@contextmanager
def _open_small(name: str, who: str, requires_grad: bool, *_: int) -> Iterator[Trial]:
    (ours, theirs), inputs = _SMALL_CALLS[name], _small_inputs(requires_grad)
    call = partial(ours if who == "warpfold" else theirs, *inputs)
    yield _Repeated(call, theirs(*inputs).detach(), calls=100, is_switched=who == "switch")


@contextmanager
def _open_both_passes(who: str, *_: int) -> Iterator[Trial]:
    x, incoming = _small_inputs(True)[0], _small_inputs(False)[0]

    def gradient(norm: Any) -> Tensor:
        return torch.autograd.grad(norm(x), (x, norm.weight), incoming)[0]

    norm, reference = [_NORMS[it](_WIDTH, 1e-6, device="cuda") for it in (who, "torch")]
    yield _Repeated(partial(gradient, norm), gradient(reference), calls=20)


def _step_of(who: str, is_training: bool) -> Callable[[], Tensor]:
    """It gives the logits, or in training the gradient of the last norm's weight."""
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Decoder(_NORMS[who]).bfloat16()
        tokens = torch.randint(VOCABULARY, (2, CACHED) if is_training else (1, 1))
    parameters = list(model.parameters())

    def train() -> Tensor:
        loss = functional.cross_entropy(model(tokens).flatten(0, 1), tokens.roll(-1, 1).flatten())
        return torch.autograd.grad(loss, parameters)[-1]

    def decode() -> Tensor:
        with torch.no_grad():
            return model(tokens)

    return train if is_training else decode


def _captured(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        result = step()

    def replay(_keeps_the_model: object = step) -> Tensor:
        graph.replay()
        return result

    return replay


@contextmanager
def _open_step(who: str, is_training: bool, in_graph: bool, *_: int) -> Iterator[Trial]:
    expected, step = _step_of("torch", is_training)(), _step_of(who, is_training)
    yield _Repeated(_captured(step) if in_graph else step, expected, 1, tolerance=0.1, waits=True)


def _case(table: str, name: str, dtype: str, items: int, opens: dict[str, Any]) -> Case:
    contenders = tuple(
        Contender(who, _LABELS[who], Role.PEER if who == "torch" else Role.OURS, open_trial)
        for who, open_trial in opens.items()
    )
    name, sizes = f"python {name}", (items,)
    return Counted(table, name, dtype, sizes, Clock.WALL, contenders, takes_turns=True, samples=41)


def cases() -> list[Case]:
    found, table = [], "Python: the host's time for a small call in PyTorch"
    for name in _SMALL_CALLS:
        for has_grad, suffix in ((False, ""), (True, " requires_grad")):
            contenders = ("warpfold", "torch") if has_grad else ("warpfold", "switch", "torch")
            opens = {who: partial(_open_small, name, who, has_grad) for who in contenders}
            found.append(_case(table, f"small {name}{suffix}", "f32", _ROWS * _WIDTH, opens))
    opens = {who: partial(_open_both_passes, who) for who in _NORMS}
    found.append(_case(table, "small RMSNorm forward and backward", "f32", _ROWS * _WIDTH, opens))

    table = "Python: a step of a Qwen3-0.6B shape, by its norm modules"
    for is_training, name, tokens in ((False, "decode", 1), (True, "training", 2 * CACHED)):
        for in_graph, suffix in ((False, "eager"), (True, "in a graph")):
            opens = {who: partial(_open_step, who, is_training, in_graph) for who in _NORMS}
            found.append(_case(table, f"Qwen3 {name} {suffix}", "bf16", tokens, opens))
    return found
