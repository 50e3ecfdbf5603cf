"""A model with a kernel of its own that has a scope, and one that torch.compile writes. It needs
the real PyTorch, and prints whether its result is right."""

import sys

import torch
import triton
import triton.language as tl

import gputap.triton as gt


@triton.jit
def double(x, y, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    with gt.scope("double"):
        tl.store(y + at, 2 * tl.load(x + at))


@torch.compile(fullgraph=True)
def model(x):
    y = torch.empty_like(x)
    double[(4,)](x, y, 256)
    return y * y + 1


x = torch.arange(1024.0, device=sys.argv[1])
print(all(model(x).tolist() == [4 * at * at + 1 for at in range(1024)] for _ in range(3)))
