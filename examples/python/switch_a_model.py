"""Switches a Hugging Face model to warpfold with one line, and checks that it says the same.

It needs the package transformers, and downloads the model at its first run.
"""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import warpfold.torch

QUESTION = "In one sentence, what is a prefix sum?"
NEW_TOKENS = 24


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a folder"
    )
    chosen = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(chosen.model)
    # Eager attention calls softmax. A fused kernel has its own, which no switch can reach.
    model = AutoModelForCausalLM.from_pretrained(
        chosen.model, dtype=torch.float32, attn_implementation="eager"
    ).to(chosen.device)
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": QUESTION}],
        add_generation_prompt=True,
        return_tensors="pt",
        return_dict=True,
    ).to(chosen.device)

    def answer() -> torch.Tensor:
        tokens = model.generate(**prompt, max_new_tokens=NEW_TOKENS, do_sample=False)
        return tokens[0, prompt["input_ids"].shape[1] :]

    before = answer()
    with warpfold.torch.enabled() as calls:
        after = answer()

    print(tokenizer.decode(after, skip_special_tokens=True), calls, sep="\n\n")
    if not {"mean", "softmax"} <= calls.routed.keys():
        raise SystemExit("the model's norms and attention were not routed")
    if not torch.equal(before, after):
        raise SystemExit(f"PyTorch's own kernels said: {tokenizer.decode(before)}")
    print("ok")


if __name__ == "__main__":
    main()
