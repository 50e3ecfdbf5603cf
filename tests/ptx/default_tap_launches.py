"""Launches named.cu's kernel in each way that the driver has, with no code for gputap.

Usage: default_tap_launches.py LIBNVRTC. Each way gets a fresh copy of the module, and makes one
launch. With LIBNVJITLINK after that, the kernel is linked from two translation units.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

from ptx.run_time_kernel import ROOT, call, compile_to_ptx, driver, load_kernel

SOURCE = (ROOT / "tests/ptx/named.cu").read_bytes()
FLAGS = ["-arch=compute_90", f"-I{ROOT}/include"]
SIZES = (2, 1, 1, 32, 1, 1, 0)
LINK_INPUT_LTO_IR = 3


class Node(ctypes.Structure):
    _fields_ = [
        ("function", c_void_p),
        ("sizes", c_uint * 7),
        ("arguments", c_void_p * 2),
        ("kernel", c_void_p),
        ("context", c_void_p),
    ]


def link(nvrtc, library):
    def run(name, *arguments):
        call(getattr(linker, f"nvJitLink{name}"), *arguments)

    linker, handle, size = ctypes.CDLL(library), c_void_p(), c_size_t()
    run("Create", byref(handle), 3, (c_char_p * 3)(b"-arch=sm_90", b"-lto", b"-ptx"))
    for part in 1, 2:
        code = compile_to_ptx(nvrtc, SOURCE, [*FLAGS, "-dlto", f"-DPART={part}"], "LTOIR")
        run("AddData", handle, LINK_INPUT_LTO_IR, code, c_size_t(len(code)), None)
    run("Complete", handle)
    run("GetLinkedPtxSize", handle, byref(size))
    ptx = ctypes.create_string_buffer(size.value)
    run("GetLinkedPtx", handle, ptx)
    return ptx.value


def looked_up(name):
    """As the runtime finds each function."""
    address = c_void_p()
    call(cuda.cuGetProcAddress_v2, name, byref(address), 13000, 0, byref(c_int()))
    function = ctypes.CFUNCTYPE(c_int, c_void_p, *[c_uint] * 7, *[c_void_p] * 3)(address.value)
    function.__name__ = name.decode()
    return function


def as_node(kernel):
    graph, runnable = c_void_p(), c_void_p()
    call(cuda.cuGraphCreate, byref(graph), 0)
    node = Node(sizes=SIZES, kernel=kernel)
    call(cuda.cuGraphAddKernelNode_v2, byref(c_void_p()), graph, None, c_size_t(0), byref(node))
    call(cuda.cuGraphInstantiateWithFlags, byref(runnable), graph, c_size_t(0))
    call(cuda.cuGraphLaunch, runnable, None)


def wait():
    call(cuda.cuMemcpyDtoH_v2, byref(c_int()), word, c_size_t(4))


def from_library(launch):
    """Each library gets the handle of the one before."""
    library, kernel = c_void_p(), c_void_p()
    call(cuda.cuLibraryLoadData, byref(library), ptx, None, None, 0, None, None, 0)
    call(cuda.cuLibraryGetKernel, byref(kernel), library, b"named")
    launch(kernel)
    wait()
    call(cuda.cuLibraryUnload, library)


nvrtc = Path(sys.argv[1])
ptx = link(nvrtc, sys.argv[2]) if sys.argv[2:] else compile_to_ptx(nvrtc, SOURCE, FLAGS)
Path("named.ptx").write_bytes(ptx)
cuda, word = driver(), c_void_p()
call(cuda.cuMemAlloc_v2, byref(word), c_size_t(4))

from_library(lambda kernel: call(cuda.cuLaunchKernel, kernel, *SIZES, None, None, None))
from_library(lambda kernel: call(looked_up(b"cuLaunchKernel"), kernel, *SIZES, None, None, None))
from_library(as_node)
call(cuda.cuLaunchKernel, load_kernel(ptx, "named"), *SIZES, None, None, None)
wait()
