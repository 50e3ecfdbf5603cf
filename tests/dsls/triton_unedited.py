"""A program that knows nothing of gputap. It prints whether its results are right."""

import pickle

import torch
import triton
import triton.language as tl
import triton.profiler.language as pl


@triton.jit
def scoped_sum(out, steps):
    total = tl.zeros([32], tl.float32)
    for step in range(steps):
        with pl.scope("add"):  # add
            total += step
    pl.enter_scope("write")  # write
    tl.store(out + tl.program_id(0) * 32 + tl.arange(0, 32), total)
    pl.exit_scope("write")


@triton.jit
def other(out):
    tl.store(out + tl.program_id(0), tl.load(out + tl.program_id(0)) + 1)


@triton.jit
def triton_poi_fused(out):
    tl.store(out + tl.program_id(0), tl.load(out + tl.program_id(0)) * 2)


def launch_as_inductor_does(kernel, blocks, *arguments):
    """It compiles in another process, which sends the kernel without its Python function."""
    compiled = kernel.warmup(*arguments, grid=(1,))
    compiled.asm = pickle.loads(pickle.dumps(compiled.asm))
    kernel.fn = None
    compiled._init_handles()
    run, function = compiled.run, compiled.function
    hooks = triton.knobs.runtime.launch_enter_hook, triton.knobs.runtime.launch_exit_hook
    run(blocks, 1, 1, 0, function, compiled.packed_metadata, None, *hooks, *arguments)


out = torch.zeros([3 * 32], device="cuda")
for _ in range(2):
    scoped_sum[(3,)](out, 5, num_warps=1)
other[(4,)](out)
launch_as_inductor_does(triton_poi_fused, 2, out)
print(out.tolist() == [22, 22, 11, 11] + [10] * 92)
