"""Compiles a GEMM's main loop for Hopper, untraced and traced, into FOLDER: cute_gemm.py FOLDER.

It has one `wgmma.fence` for each tile, as NVIDIA's own GEMM in CuTe DSL has. It is never run.
"""

import contextlib
import sys
from pathlib import Path
from unittest import mock

import cutlass
from cutlass import BFloat16, Float32, Int32, Int64, cute
from cutlass.cute.nvgpu import warpgroup
from cutlass.utils import hopper_helpers

import gputap.cute as gt
from gputap.cute import _launch

TILE, STAGES = (64, 128, 64), 2


def take_step(mma, total, a, b, full, step, wait):
    with wait("operands"):
        cute.arch.mbarrier_wait(full, step % 2)
    for k in range(cute.size(a, mode=[2])):
        place = (None, None, k, step % STAGES)
        cute.gemm(mma, total, a[place], b[place], total)
    warpgroup.commit_group()


@cute.kernel
def multiply(out: cute.Pointer, tiles: Int32, steps: Int32, wait: cutlass.Constexpr):
    major, rows = cute.nvgpu.OperandMajorMode.K, cutlass.tensor_utils.LayoutEnum.ROW_MAJOR
    mma = hopper_helpers.make_trivial_tiled_mma(
        BFloat16, BFloat16, major, major, Float32, (1, 1, 1), TILE[:2]
    )
    shared, part = cutlass.memory.SmemAllocator(), mma.get_slice(0)
    layout_a = hopper_helpers.make_smem_layout_a(rows, TILE, BFloat16, STAGES)
    layout_b = hopper_helpers.make_smem_layout_b(rows, TILE, BFloat16, STAGES)
    tile_a = shared.allocate_tensor(BFloat16, layout_a.outer, 1024, layout_a.inner)
    tile_b = shared.allocate_tensor(BFloat16, layout_b.outer, 1024, layout_b.inner)
    a = mma.make_fragment_A(part.partition_A(tile_a))
    b = mma.make_fragment_B(part.partition_B(tile_b))
    full = shared.allocate(Int64)

    total = cute.make_rmem_tensor(mma.partition_shape_C(TILE[:2]), Float32)
    for tile in range(cute.arch.block_idx()[0], tiles, cute.arch.grid_dim()[0]):
        total.fill(0.0)
        mma.set(warpgroup.Field.ACCUMULATE, True)
        warpgroup.fence()
        take_step(mma, total, a, b, full, Int32(0), wait)
        for step in cutlass.range(1, steps, unroll=1):
            take_step(mma, total, a, b, full, step, wait)
            warpgroup.wait_group(1)
        warpgroup.wait_group(0)

        for index in cutlass.range_constexpr(cute.size(total)):
            out[(tile * cute.size(total) + index) * 128 + cute.arch.thread_idx()[0]] = total[index]


@cute.jit
def launch(out: cute.Pointer, tiles: Int32, steps: Int32, wait: cutlass.Constexpr):
    multiply(out, tiles, steps, wait).launch(grid=(1, 1, 1), block=(128, 1, 1))


def build(name, wait):
    out = cute.runtime.make_ptr(Float32, 0, cutlass.AddressSpace.gmem)
    Path(sys.argv[1], name).write_bytes(
        cute.compile(launch, out, Int32(0), Int32(0), wait).__cubin__
    )


build("untraced.cubin", contextlib.nullcontext)
build("traced.cubin", gt.wait)
with mock.patch.object(_launch, "add_fences"):
    build("unfenced.cubin", gt.wait)
