"""Trains a gated recurrent layer on long sequences, of which each rank has a stretch.

    torchrun --standalone --nproc-per-node 2 examples/python/sequence_parallel.py

Each sequence starts with a letter, and the rest is blank. The task is to name that letter at every
step. Only rank 0 sees it, so the others learn through the states and gradients that cross ranks.
"""

import argparse
import os

import torch
from torch import Tensor, distributed, nn

import warpfold.distributed as wfd

BLANK, LETTERS, WIDTH = 0, 8, 32
BATCH, STEPS = 16, 301


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(1 + LETTERS, 2 * WIDTH)
        self.read = nn.Linear(WIDTH, 1 + LETTERS)

    def forward(self, tokens: Tensor) -> Tensor:
        gate, candidate = self.embed(tokens).chunk(2, dim=-1)
        keep = (gate + 4).sigmoid()
        states = wfd.linear_recurrence(keep, (1 - keep) * candidate, dim=1)
        scores: Tensor = self.read(nn.functional.layer_norm(states, (WIDTH,)))
        return scores


def own_stretch_of_a_batch(device: str) -> tuple[Tensor, Tensor]:
    """The tokens and the right answers. Every rank draws the same batch."""
    answers = torch.randint(1, 1 + LETTERS, (BATCH, 1)).expand(BATCH, STEPS)
    tokens = torch.where(torch.arange(STEPS) == 0, answers, BLANK)
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    own = slice(STEPS * rank // ranks, STEPS * (rank + 1) // ranks)
    return tokens[:, own].to(device), answers[:, own].to(device)


def say(text: str) -> None:
    if distributed.get_rank() == 0:
        print(text, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device
    has_own_gpu = False
    if device == "cuda":
        gpus = torch.cuda.device_count()
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
        has_own_gpu = int(os.environ["LOCAL_WORLD_SIZE"]) <= gpus

    torch.manual_seed(0)
    model = Model().to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
    # After the optimiser, which imports parts of PyTorch that would keep the group for ever. Gloo's
    # threads would then outlive the program, and can abort it as it exits.
    distributed.init_process_group("nccl" if has_own_gpu else "gloo")

    for step in range(61):
        tokens, answers = own_stretch_of_a_batch(device)
        losses = nn.functional.cross_entropy(model(tokens).mT, answers, reduction="none")
        loss = losses.sum() / (BATCH * STEPS)  # this rank's part of the mean
        optimiser.zero_grad()
        loss.backward()  # gives the gradients of the sum of all ranks' losses
        for parameter in model.parameters():  # each rank has its stretch's share
            distributed.all_reduce(parameter.grad)
        optimiser.step()
        if step % 20 == 0:
            say(f"step {step:2}: loss {wfd.sum(loss.detach()).item():.4f}")

    tokens, answers = own_stretch_of_a_batch(device)
    accuracy = wfd.sum(model(tokens).argmax(-1) == answers).item() / (BATCH * STEPS)
    say(f"accuracy on new sequences: {accuracy:.2%}")
    if accuracy < 0.99:
        raise SystemExit("the layer has not learned the task")
    say("ok")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
