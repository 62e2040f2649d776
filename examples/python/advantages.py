"""Generalised advantage estimation for a batch of rollouts, in which episodes end at any step.

An advantage is a step's error plus the discounted advantage of the next step. That is a recurrence
that runs backwards in time, and a gate of zero at an episode's end keeps the next one out.
"""

import argparse

import torch
from torch import Tensor

import warpfold as wf

DISCOUNT, SMOOTHING = 0.99, 0.95


def advantages(rewards: Tensor, values: Tensor, ends: Tensor) -> Tensor:
    """The arrays are (steps, environments). `values` has one more step, after the rollout."""
    discounts = DISCOUNT * ~ends
    errors = rewards + discounts * values[1:] - values[:-1]
    found: Tensor = wf.linear_recurrence(SMOOTHING * discounts, errors, dim=0, reverse=True)
    return found


def advantages_by_loop(rewards: Tensor, values: Tensor, ends: Tensor) -> Tensor:
    found, later = torch.empty_like(rewards), torch.zeros_like(rewards[0])
    for step in reversed(range(len(rewards))):
        future = DISCOUNT * (values[step + 1] + SMOOTHING * later)
        found[step] = later = rewards[step] - values[step] + future.where(~ends[step], 0)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device

    torch.manual_seed(0)
    steps, environments = 1024, 64
    rewards = torch.randn(steps, environments, device=device)
    values = torch.randn(steps + 1, environments, device=device)
    ends = torch.rand(steps, environments, device=device) < 0.01

    found = advantages(rewards, values, ends)
    error = (found - advantages_by_loop(rewards.double(), values.double(), ends)).abs().max().item()
    print(f"{int(ends.sum())} episodes ended; the worst difference from a loop is {error:.1e}")
    if not error < 1e-4:
        raise SystemExit("the advantages are wrong")
    print("ok")


if __name__ == "__main__":
    main()
