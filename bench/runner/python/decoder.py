"""A decoder of Qwen3-0.6B's shape with random weights, in which the norm can be chosen."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

LAYERS, WIDTH, INNER, VOCABULARY = 28, 1024, 3072, 151936
HEADS, KEY_HEADS, HEAD_WIDTH = 16, 8, 128
CACHED = 512
"""The positions that a decode step attends to."""

Norm = Callable[[int, float], nn.Module]


def _rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


class _Layer(nn.Module):
    def __init__(self, norm: Norm) -> None:
        super().__init__()
        self.norms = nn.ModuleList(norm(it, 1e-6) for it in (WIDTH, HEAD_WIDTH, HEAD_WIDTH, WIDTH))
        self.query = nn.Linear(WIDTH, HEADS * HEAD_WIDTH, bias=False)
        self.key = nn.Linear(WIDTH, KEY_HEADS * HEAD_WIDTH, bias=False)
        self.value = nn.Linear(WIDTH, KEY_HEADS * HEAD_WIDTH, bias=False)
        self.mixed = nn.Linear(HEADS * HEAD_WIDTH, WIDTH, bias=False)
        self.gate = nn.Linear(WIDTH, INNER, bias=False)
        self.up = nn.Linear(WIDTH, INNER, bias=False)
        self.down = nn.Linear(INNER, WIDTH, bias=False)
        self.register_buffer("cache", torch.randn(2, 1, KEY_HEADS, CACHED, HEAD_WIDTH))

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        before_attention, of_queries, of_keys, before_gates = self.norms
        h, heads = before_attention(x), (*x.shape[:2], -1, HEAD_WIDTH)
        queries = _rotated(of_queries(self.query(h).view(heads)).transpose(1, 2), cos, sin)
        keys = _rotated(of_keys(self.key(h).view(heads)).transpose(1, 2), cos, sin)
        values = self.value(h).view(heads).transpose(1, 2)
        is_decoding = x.shape[1] == 1
        if is_decoding:
            self.cache[0, :, :, -1:], self.cache[1, :, :, -1:] = keys, values
            keys, values = self.cache
        attended = functional.scaled_dot_product_attention(
            queries, keys, values, is_causal=not is_decoding, enable_gqa=True
        )
        x = x + self.mixed(attended.transpose(1, 2).flatten(2))
        h = before_gates(x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h))


class Decoder(nn.Module):
    def __init__(self, norm: Norm, layers: int = LAYERS) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.layers = nn.ModuleList(_Layer(norm) for _ in range(layers))
        self.norm = norm(WIDTH, 1e-6)
        rates = 1e6 ** -(torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)
        angles = (torch.arange(CACHED)[:, None] * rates).repeat(1, 2)
        self.register_buffer("turns", torch.stack([angles.cos(), angles.sin()]))

    def forward(self, tokens: Tensor) -> Tensor:
        """The logits. With one position it is a decode step, after those in the cache."""
        x, (cos, sin) = self.embedding(tokens), self.turns[:, -tokens.shape[1] :]
        for layer in self.layers:
            x = layer(x, cos, sin)
        return functional.linear(self.norm(x), self.embedding.weight)
