"""Runs the kernel of an example on the stand-in: rows_on_stand_in.py examples/DSL_rows.py.

The DSL's compiler is real. Its launcher needs a real driver, so this launches the kernel's PTX.
"""

import ctypes
import re
import runpy
import site
import sys
from pathlib import Path
from unittest import mock

from ptx.run_time_kernel import call, driver, load_kernel
from support.dsls import DSLS


def compile_numba(example, address):
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda, types

    rows = types.float32[:, :, ::1]
    codes, _ = cuda.compile_all(
        example["double"], (rows,), device=False, abi="numba", cc=(9, 0), output="ltoir"
    )
    parts = [
        code if isinstance(code, ObjectCode) else ObjectCode.from_ltoir(bytes(code))
        for code in codes
    ]
    options = LinkerOptions(arch="sm_90", link_time_optimization=True, ptx=True)
    ptx = Linker(*parts, options=options).link("ptx").code

    blocks, rows, columns = (example[name] for name in ("BLOCKS", "ROWS", "COLUMNS"))
    shape, strides = (blocks, rows, columns), (4 * rows * columns, 4 * columns, 4)
    return ptx, [0, 0, blocks * rows * columns, 4, address, *shape, *strides]


def compile_tilelang(example, address):
    import tilelang
    from tilelang.contrib import nvcc

    with tilelang.tvm.target.Target({"kind": "cuda", "arch": "sm_90a"}) as target:
        source = tilelang.lower(example["double"], target=target).kernel_source
    headers = tilelang.env.TILELANG_TEMPLATE_PATH, tilelang.env.CUTLASS_INCLUDE_DIR
    options = ["-std=c++20", *(f"-I{folder}" for folder in headers)]
    return bytes(nvcc.compile_cuda(source, "ptx", ["-arch=sm_90a"], options)), [address]


def leave_out_pytorch():
    """TileLang imports it throughout, and its compiler does not use it."""
    import tvm_ffi  # noqa: F401 (it must not find the mock)

    torch = mock.MagicMock(
        __version__="2.16.0", Tensor=type("Tensor", (), {}), dtype=type("dtype", (), {})
    )
    torch.cuda.is_available.return_value = False
    sys.modules.update({"torch": torch, "torch.utils": torch.utils})


def main(path):
    dsl = Path(path).stem.removesuffix("_rows")
    site.addsitedir(DSLS)
    if dsl == "tilelang":
        leave_out_pytorch()
    example = runpy.run_path(path)
    blocks, threads = example["BLOCKS"], example["COLUMNS"]
    numbers = (ctypes.c_float * (blocks * example["ROWS"] * threads))()
    numbers[:] = range(len(numbers))

    cuda, address, size = driver(), ctypes.c_void_p(), ctypes.c_size_t(ctypes.sizeof(numbers))
    call(cuda.cuMemAlloc_v2, ctypes.byref(address), size)
    call(cuda.cuMemcpyHtoDAsync_v2, address, numbers, size, None)

    ptx, words = {"numba": compile_numba, "tilelang": compile_tilelang}[dsl](example, address.value)
    assert not re.search(rb"\bcall\b|\.local", ptx), "the lane is not in registers"
    kernel = load_kernel(ptx, re.search(r"\.entry (\w+)", ptx.decode())[1])
    values = [ctypes.c_uint64(word) for word in words]
    arguments = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    call(cuda.cuLaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, 0, None, arguments, None)

    call(cuda.cuMemcpyDtoH_v2, numbers, address, size)
    assert list(numbers) == list(range(0, 2 * len(numbers), 2))


main(sys.argv[1])
