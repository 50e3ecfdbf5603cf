"""A CuTe DSL kernel with two roles. Run it with `gputap run -- python cute_pipeline.py`.

In each block, one warp loads tiles into shared memory, and another doubles and stores them.
"""

from array import array
from typing import Any

import cutlass
from cuda.bindings import driver
from cutlass import Float32, Int32, Int64, cute

import gputap.cute as gt

BLOCKS, TILES, TILE = 4, 100, 32


@cute.kernel
def double(x: cute.Tensor, tiles: Int32) -> None:
    thread, block = cute.arch.thread_idx()[0], cute.arch.block_idx()[0]
    shared = cutlass.memory.SmemAllocator()
    stage = shared.allocate_tensor(Float32, cute.make_layout(TILE))
    full, empty = shared.allocate(Int64), shared.allocate(Int64)
    if thread == 0:
        cute.arch.mbarrier_init(full, TILE)
        cute.arch.mbarrier_init(empty, TILE)
    cute.arch.sync_threads()

    if thread < TILE:
        gt.role("producer")
        for tile in range(tiles):
            with gt.wait("wait for room"):
                cute.arch.mbarrier_wait(empty, (tile + 1) % 2)
            with gt.scope("load", bytes=4 * TILE):
                stage[thread] = x[thread, tile, block]
            cute.arch.mbarrier_arrive(full)
    else:
        gt.role("consumer")
        for tile in range(tiles):
            with gt.wait("wait for data"):
                cute.arch.mbarrier_wait(full, tile % 2)
            with gt.scope("store", bytes=4 * TILE):
                x[thread - TILE, tile, block] = 2 * stage[thread - TILE]
            cute.arch.mbarrier_arrive(empty)


@cute.jit
def launch(pointer: cute.Pointer, tiles: Int32) -> None:
    x = cute.make_tensor(pointer, cute.make_layout((TILE, tiles, BLOCKS)))
    double(x, tiles).launch(grid=(BLOCKS, 1, 1), block=(2 * TILE, 1, 1))


def checked(result: tuple[Any, ...]) -> object:
    """cuda-python returns a status, and then any result."""
    if result[0]:
        raise RuntimeError(result[0].name)
    return result[-1]


def main() -> None:
    checked(driver.cuInit(0))
    checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(0))))
    numbers = array("f", range(BLOCKS * TILES * TILE))
    size = len(numbers) * numbers.itemsize
    x: Any = checked(driver.cuMemAlloc(size))
    checked(driver.cuMemcpyHtoDAsync(x, numbers, size, 0))

    launch(cute.runtime.make_ptr(Float32, int(x), cutlass.AddressSpace.gmem), TILES)

    checked(driver.cuMemcpyDtoH(numbers, x, size))
    if any(number != 2 * index for index, number in enumerate(numbers)):
        raise SystemExit("the result is wrong")


if __name__ == "__main__":
    main()
