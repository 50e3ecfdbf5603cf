"""A TileLang kernel with a span for each row. Run it with `gputap run -- python tilelang_rows.py`.

TileLang emits CUDA C++, so the kernel includes gputap's header, and calls macros over it.
"""

import tilelang
import tilelang.language as T
import torch

import gputap

BLOCKS, ROWS, COLUMNS = 4, 50, 128

MACROS = f"""
#include "{gputap.include_path()}/gputap/device.h"
#define OPEN_LANE() gt_lane lane = gt_lane_open(gt_default_tap(), gt_block_leader())
#define BEGIN(name) GT_BEGIN(lane, name)
#define END(name) GT_END(lane, name)
"""


@T.prim_func
def double(x: T.Tensor[(BLOCKS, ROWS, COLUMNS), T.float32]) -> None:
    with T.Kernel(BLOCKS, threads=COLUMNS) as block:
        T.import_source(MACROS)
        T.call_extern("void", "OPEN_LANE")
        for row in T.serial(ROWS):
            T.call_extern("void", "BEGIN", "row")
            for column in T.Parallel(COLUMNS):
                x[block, row, column] *= 2
            T.call_extern("void", "END", "row")


if __name__ == "__main__":
    ones = torch.ones(BLOCKS, ROWS, COLUMNS, device="cuda")
    tilelang.compile(double)(ones)
    if not (ones == 2).all():
        raise SystemExit("the result is wrong")
