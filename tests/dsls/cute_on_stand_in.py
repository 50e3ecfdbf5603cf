"""Runs a CuTe DSL program, unchanged, on the stand-in: cute_on_stand_in.py PROGRAM [ARGUMENT...].

The DSL's compiler and the host code that it generates are real. LD_LIBRARY_PATH must lead to the
stand-in for the DSLs, which takes the place of both the driver and the DSL's runtime library.
"""

import ctypes
import os
import runpy
import sys
import tempfile
from pathlib import Path

stand_in = Path(os.environ["LD_LIBRARY_PATH"]) / "libcuda.so.1"
dumps = tempfile.TemporaryDirectory()
os.environ.update(
    CUTE_DSL_ARCH="sm_90a",
    CUTE_DSL_LIBS=str(stand_in),
    CUTE_DSL_KEEP="ptx,cubin",
    CUTE_DSL_DUMP_DIR=dumps.name,
)

from cutlass.cutlass_dsl import cuda_jit_executor  # noqa: E402

Compiled = cuda_jit_executor.CudaDialectJitCompiledFunction
load = Compiled._load_cuda_library


def load_ptx(compiled):
    # An exported function has only machine code.
    ptx = (compiled.__ptx__ or Path(os.environ["TEST_PTX"]).read_text()).encode()
    ctypes.CDLL(stand_in).stand_in_use_ptx(ptx)
    return load(compiled)


# The DSL makes these two calls through a runtime that needs the real driver.
Compiled.num_devices = 1
cuda_jit_executor.CudaDialectJitModule.unload = lambda _: None
Compiled._load_cuda_library = load_ptx

sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
