"""Top-p sampling that picks the same token at any batch size, and never a masked one.

A request's token depends on its own logits and its own random number alone, because a row's
softmax and its running sums have the same bits in any batch.
"""

import argparse

import torch

import warpfold as wf

VOCABULARY = 128_256


def sample_top_p(logits: torch.Tensor, top_p: float, uniform: torch.Tensor) -> torch.Tensor:
    """One token for each row of `logits`, where -inf masks. `uniform` is in [0, 1) for each row."""
    ranked, tokens = wf.softmax(logits.float()).sort(dim=-1, descending=True, stable=True)
    mass = wf.cumsum(ranked, dim=-1)  # it stays level at a zero, so a masked token has no chance

    last = torch.searchsorted(mass, top_p * mass[:, -1:])  # the fewest tokens that reach top_p
    chosen = torch.searchsorted(mass, uniform[:, None] * mass.gather(1, last), right=True)
    return tokens.gather(1, torch.minimum(chosen, last))[:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device

    torch.manual_seed(0)
    requests = 16
    logits = (2 * torch.randn(requests, VOCABULARY, device=device)).bfloat16()
    is_masked = torch.rand(requests, VOCABULARY, device=device) < 0.5
    logits[is_masked] = -torch.inf
    uniform = torch.rand(requests, device=device)
    uniform[:2] = torch.tensor([0, 1 - 2**-24])  # the two ends are where samplers go wrong

    for top_p in (0.9, 1.0):
        tokens = sample_top_p(logits, top_p, uniform)
        print(f"top_p {top_p}: {tokens[:6].tolist()} ...")
        if is_masked.gather(1, tokens[:, None]).any():
            raise SystemExit("a masked token was picked")
        for size in (1, 5):
            batches = zip(logits.split(size), uniform.split(size), strict=True)
            again = torch.cat([sample_top_p(rows, top_p, draws) for rows, draws in batches])
            if not torch.equal(again, tokens):
                raise SystemExit(f"batches of {size} gave other tokens")
    print("ok")


if __name__ == "__main__":
    main()
