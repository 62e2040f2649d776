"""Trains a gated recurrent layer on sequences of many lengths, packed end to end with no padding.

The task needs memory: at each step, name the last letter seen in this sequence. Most steps are
blanks, and before its first letter a sequence must answer "none", whatever was packed before it.
"""

import argparse
import time

import torch
from torch import Tensor, nn

import warpfold as wf
import warpfold.torch

BLANK, LETTERS, WIDTH = 0, 8, 32


class GatedRecurrence(nn.Module):
    """h[t] = keep[t] * h[t-1] + (1 - keep[t]) * candidate[t], from a learned first state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = warpfold.torch.RMSNorm(width)
        self.project = nn.Linear(width, 2 * width)
        self.first_state = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor, offsets: Tensor) -> Tensor:
        gate, candidate = self.project(self.norm(x)).chunk(2, dim=-1)
        keep = gate.sigmoid()
        states: Tensor = wf.linear_recurrence(
            keep, (1 - keep) * candidate, dim=0, initial=self.first_state, offsets=offsets
        )
        return states


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(1 + LETTERS, WIDTH)
        self.layer = GatedRecurrence(WIDTH)
        self.read = nn.Linear(WIDTH, 1 + LETTERS)

    def forward(self, tokens: Tensor, offsets: Tensor) -> Tensor:
        scores: Tensor = wf.log_softmax(self.read(self.layer(self.embed(tokens), offsets)))
        return scores


def packed_batch(sequences: int, device: str) -> tuple[Tensor, Tensor, Tensor]:
    """The tokens, the offsets of the sequences, and the right answers."""
    offsets = wf.cumsum(torch.randint(0, 60, (sequences + 1,)), exclusive=True)
    steps = int(offsets[-1])
    tokens = torch.randint(1, 1 + LETTERS, (steps,)) * (torch.rand(steps) < 0.1)
    last_letter = wf.cumargmax(torch.arange(1, steps + 1) * (tokens != BLANK), offsets=offsets)
    return tokens.to(device), offsets.to(device), tokens[last_letter].to(device)


def report_speed(device: str) -> None:
    """Of the recurrence alone, at a real layer's size if there is a GPU."""
    shape = (32768, 1536) if device == "cuda" else (2048, 256)
    keep, inputs, incoming = torch.rand(3, *shape, device=device)
    leaves = keep.requires_grad_(), inputs.requires_grad_()
    offsets = torch.arange(0, shape[0] + 1, 1024, device=device)

    def seconds_for(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            states = wf.linear_recurrence(*leaves, dim=0, offsets=offsets)
            of_keep, _ = torch.autograd.grad(states, leaves, incoming)
        of_keep[0, 0].item()  # waits for the GPU
        return (time.perf_counter() - start) / repeats

    seconds_for(2)  # compiles the kernels
    seconds = seconds_for(10)
    # The two passes read five arrays and write three.
    speed = 8 * inputs.nbytes / seconds / 1e9
    print(f"forward and backward on {shape}: {seconds * 1e3:.2f} ms, {speed:.1f} GB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device

    torch.manual_seed(0)
    model = Model().to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
    for step in range(101):
        tokens, offsets, answers = packed_batch(32, device)
        loss = nn.functional.nll_loss(model(tokens, offsets), answers)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 25 == 0:
            print(f"step {step:3}: loss {loss.item():.4f}")

    tokens, offsets, answers = packed_batch(256, device)
    accuracy = (wf.argmax(model(tokens, offsets), dim=1) == answers).float().mean().item()
    print(f"accuracy on new sequences: {accuracy:.2%}")
    if accuracy < 0.99:
        raise SystemExit("the layer has not learned the task")
    report_speed(device)
    print("ok")


if __name__ == "__main__":
    main()
