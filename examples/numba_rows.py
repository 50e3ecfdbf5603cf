"""A Numba-CUDA kernel with a span for each row. Run it with `gputap run -- python numba_rows.py`.

The kernel links a few functions of CUDA C++, and keeps its lane in a local array.
"""

import cffi
import numpy
from numba import cuda, types

import gputap

BLOCKS, ROWS, COLUMNS = 4, 50, 128
LANE_WORDS = 16

SOURCE = f"""
#include "{gputap.include_path()}/gputap/device.h"
static_assert(sizeof(gt_lane) <= 8 * {LANE_WORDS}, "a lane fits its array");
#define FUNCTION(name, ...) extern "C" __device__ int name(int *, gt_lane *lane, ##__VA_ARGS__)

FUNCTION(open_lane)
{{
    new (lane) gt_lane(gt_lane_open_as(gt_default_tap(), gt_block_leader(), "double"));
    return 0;
}}
FUNCTION(begin, unsigned site) {{ GT_BEGIN(*lane, site); return 0; }}
FUNCTION(end, unsigned site) {{ GT_END(*lane, site); return 0; }}
FUNCTION(close_lane) {{ GT_CLOSE(*lane); return 0; }}
"""

ffi, source, words = cffi.FFI(), cuda.CUSource(SOURCE), types.CPointer(types.uint64)
open_lane = cuda.declare_device("open_lane", types.int32(words), link=source)
begin = cuda.declare_device("begin", types.int32(words, types.uint32), link=source)
end = cuda.declare_device("end", types.int32(words, types.uint32), link=source)
close_lane = cuda.declare_device("close_lane", types.int32(words), link=source)

# The number holds only in this process, so the kernel must not be cached on disk.
ROW = gputap.register_site("row", bytes=2 * 4 * COLUMNS)


def double(x: types.Array) -> None:
    lane = ffi.from_buffer(cuda.local.array(LANE_WORDS, numpy.uint64))
    open_lane(lane)
    for row in range(ROWS):
        begin(lane, ROW)
        x[cuda.blockIdx.x, row, cuda.threadIdx.x] *= 2
        end(lane, ROW)
    close_lane(lane)


if __name__ == "__main__":
    ones = cuda.to_device(numpy.ones((BLOCKS, ROWS, COLUMNS), numpy.float32))
    cuda.jit(double, lto=True)[BLOCKS, COLUMNS](ones)
    if not (ones.copy_to_host() == 2).all():
        raise SystemExit("the result is wrong")
