"""A mixture-of-experts layer: routes each token to two experts, and combines what they give.

It has the same bits on every run, forward and backward, however popular one expert is. It is
checked against a layer that sends every token through every expert.
"""

import argparse

import torch
from torch import Tensor, nn

import warpfold as wf

TOKENS, WIDTH, EXPERTS, CHOICES = 2048, 64, 8, 2


class ExpertLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.router = nn.Linear(WIDTH, EXPERTS)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.GELU(), nn.Linear(2 * WIDTH, WIDTH))
            for _ in range(EXPERTS)
        )

    def choose(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's experts, and their weights."""
        scores, chosen = self.router(x).topk(CHOICES)
        return chosen, wf.softmax(scores)

    def forward(self, x: Tensor) -> Tensor:
        chosen, weights = self.choose(x)
        order, offsets = wf.bucket(chosen.flatten(), EXPERTS)
        tokens = order // CHOICES

        # Bins of one item gather rows as x[tokens] would, but their gradient needs no atomics.
        one_each = torch.arange(len(tokens) + 1, device=x.device)
        routed = wf.sum(x, 0, order=tokens, offsets=one_each)
        batches = routed.split(offsets.diff().tolist())
        answers = torch.cat([run(batch) for run, batch in zip(self.experts, batches, strict=True)])

        weighted = answers * weights.flatten()[order, None]
        combined: Tensor = wf.sum(weighted, 0, index=tokens, bins=len(x))
        return combined

    def densely(self, x: Tensor) -> Tensor:
        chosen, weights = self.choose(x)
        gates = x.new_zeros(len(x), EXPERTS).scatter(1, chosen, weights)
        answers = torch.stack([run(x) for run in self.experts], 1)
        return (gates[..., None] * answers).sum(1)


def with_gradients(y: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    return [y, *torch.autograd.grad(y.square().sum(), inputs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device

    torch.manual_seed(0)
    layer = ExpertLayer().to(device)
    with torch.no_grad():
        layer.router.bias[0] += 2  # a favourite
    x = torch.randn(TOKENS, WIDTH, device=device, requires_grad=True)
    inputs = [x, *layer.parameters()]

    _, offsets = wf.bucket(layer.choose(x)[0].flatten(), EXPERTS)
    print("tokens for each expert:", offsets.diff().tolist())
    first, second = with_gradients(layer(x), inputs), with_gradients(layer(x), inputs)
    torch.testing.assert_close(
        first, with_gradients(layer.densely(x), inputs), rtol=1e-4, atol=1e-3
    )
    if not all(map(torch.equal, first, second)):
        raise SystemExit("two runs gave different bits")
    print("ok")


if __name__ == "__main__":
    main()
