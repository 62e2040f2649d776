"""Samples a batch from a real model, scores the same logits as a trainer would, and compares bits.

The sampler has a batch of one step. The trainer has one row at a time, or every step at once with
the vocabulary split over ranks. The model's own matrix products are not warpfold's, and may differ
by batch, so all three read the same logits.

It needs the package transformers, and downloads the model at its first run.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, distributed

import warpfold as wf
import warpfold.distributed as wfd

QUESTION = "Name a colour, and say why you like it."
REQUESTS, NEW_TOKENS = 4, 12
TEMPERATURES = [0.0, 0.7, 1.0, 1.3]
SPLITS = [1000, 30001]
"""Where the second and the third rank's part of the vocabulary start."""
RANKS = len(SPLITS) + 1


def generate(name: str, temperature: Tensor) -> tuple[Tensor, ...]:
    """The logits, the tokens and their log-probabilities, by request and step."""
    from transformers import AutoModelForCausalLM, AutoTokenizer  # which the ranks do without

    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(temperature.device)
    prompts = tokenizer.apply_chat_template(
        [[{"role": "user", "content": QUESTION}]] * REQUESTS,
        add_generation_prompt=True,
        return_tensors="pt",
        return_dict=True,
    )
    given, cache, steps = prompts["input_ids"].to(temperature.device), None, []
    for _ in range(NEW_TOKENS):
        output = model(given, past_key_values=cache, logits_to_keep=1)
        logits, uniform = output.logits[:, -1].bfloat16(), torch.rand_like(temperature)
        tokens, logprobs = wf.sample(logits, uniform, temperature, top_p=0.9, return_logprobs=True)
        steps.append((logits, tokens, logprobs))
        given, cache = tokens[:, None], output.past_key_values
    logits, tokens, logprobs = (torch.stack(each, 1) for each in zip(*steps, strict=True))
    for degrees, answer in zip(TEMPERATURES, tokenizer.batch_decode(tokens), strict=True):
        print(f"temperature {degrees}: {answer!r}")
    return logits, tokens, logprobs


def score_on_rank(folder: str, whole: tuple[Tensor, ...], rank: int) -> list[list[float]]:
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # all the ranks are on this machine
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    logits, tokens, temperature = whole
    own = logits.tensor_split(SPLITS, -1)[rank]
    scored: list[list[float]] = wfd.token_logprobs(own, tokens, temperature).tolist()
    distributed.destroy_process_group()
    return scored


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder"
    )
    chosen = parser.parse_args()

    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    temperature = torch.tensor(TEMPERATURES, device=chosen.device)
    logits, tokens, sampled = generate(chosen.model, temperature)

    one_by_one = [
        wf.token_logprobs(logits[request, step], tokens[request, step], TEMPERATURES[request])
        for request in range(REQUESTS)
        for step in range(NEW_TOKENS)
    ]
    scores = {"one row at a time": torch.stack(one_by_one).view_as(sampled)}
    whole = logits.cpu(), tokens.cpu(), temperature.cpu()[:, None]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warpfold.distributed"])
    with TemporaryDirectory() as folder, ProcessPoolExecutor(RANKS, context) as ranks:
        for rank, found in enumerate(
            ranks.map(partial(score_on_rank, folder, whole), range(RANKS))
        ):
            scores[f"on the CPU by rank {rank} of {RANKS}"] = torch.tensor(found)

    for way, scored in scores.items():
        equal = scored.cpu().view(torch.int32) == sampled.cpu().view(torch.int32)
        print(f"scored {way}: {equal.sum()} of {equal.numel()} have the sampler's bits")
        if not equal.all():
            raise SystemExit("the sampler and the trainer differ")
    print("ok")


if __name__ == "__main__":
    main()
