"""Self-attention over sequences packed end to end in one matrix, with no padding."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from polyvec.nets.runtime import has_bfloat16


class Packing(NamedTuple):
    lengths: Sequence[int]
    # Our kernel is several times faster than PyTorch's, but takes longer to load than a query does to run.
    use_kernel: bool = True


def self_attention(qkv: Tensor, packing: Packing, heads: int) -> Tensor:
    """Map queries, keys and values (tokens, 3 * dim) to (tokens, dim). Sequences do not see each other."""
    qkv = qkv.unflatten(1, (3, heads, -1))  # (tokens, 3, heads, width)
    lengths, use_kernel = packing
    suits_kernel = qkv.is_cpu and qkv.dtype == torch.bfloat16 and qkv.shape[3] % 8 == 0
    if use_kernel and suits_kernel and has_bfloat16():
        from polyvec.nets.attention_kernel import attend_packed

        out = qkv.new_empty(qkv[:, 0].shape)
        attend_packed(qkv.view(torch.float32).numpy(), np.asarray(lengths), out.view(torch.float32).numpy())
        return out.flatten(1)
    mixed = []
    for group in equal_lengths(qkv, lengths):
        query, key, value = group.permute(2, 0, 3, 1, 4)  # each (sequences, heads, length, width)
        mixed.append(scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(0, 1))
    return torch.cat(mixed).flatten(1)


def equal_lengths(packed: Tensor, lengths: Sequence[int]) -> list[Tensor]:
    """View (tokens, ...) as one (sequences, length, ...) for each run of equally long sequences."""
    shapes = [(len(list(run)), length) for length, run in groupby(lengths)]
    runs = packed.split([sequences * length for sequences, length in shapes])
    return [run.unflatten(0, shape) for run, shape in zip(runs, shapes, strict=True)]


def attend_once(query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """One query (batch, dim) over keys and values (batch, heads, length, width)."""
    query = query.unflatten(1, (keys.shape[1], 1, -1))
    return scaled_dot_product_attention(query, keys, values).flatten(1)
