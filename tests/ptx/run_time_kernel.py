"""Compiles every_macro.cu with NVRTC and launches it through the driver, as CuPy and PyTorch do.

Usage: run_time_kernel.py LIBNVRTC LIBGPUTAP [OPTION...]. Prints how many arguments the macros
evaluated.
"""

import ctypes
import functools
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ROOT / "tests/device/every_macro.cu"
BLOCKS = 3


class Device(ctypes.Structure):
    _fields_ = [("words", ctypes.c_uint64 * 4)]


def call(function, *arguments):
    if status := function(*arguments):
        sys.exit(f"{function.__name__} returned {status}")


def fetch(nvrtc, what, program):
    size = ctypes.c_size_t()
    call(getattr(nvrtc, f"nvrtcGet{what}Size"), program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    call(getattr(nvrtc, f"nvrtcGet{what}"), program, text)
    return text.raw if what == "LTOIR" else text.value


def compile_to_ptx(library, source, flags, output="PTX"):
    for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(builtins)
    nvrtc = ctypes.CDLL(library)

    # The cache would call private functions of the driver.
    options = [*flags, "--no-cache"]
    array = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    program = ctypes.c_void_p()
    call(nvrtc.nvrtcCreateProgram, ctypes.byref(program), source, b"kernel.cu", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, len(options), array)

    if (log := fetch(nvrtc, "ProgramLog", program)) or status:
        sys.exit(log.decode())
    return fetch(nvrtc, output, program)


@functools.cache
def driver():
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    call(cuda.cuInit, 0)
    call(cuda.cuDevicePrimaryCtxRetain, ctypes.byref(context), 0)
    call(cuda.cuCtxSetCurrent, context)
    return cuda


def load_kernel(ptx, name):
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    call(driver().cuModuleLoadData, ctypes.byref(module), ptx)
    call(driver().cuModuleGetFunction, ctypes.byref(kernel), module, name.encode())
    return kernel


def main():
    flags = [*sys.argv[3:], f"-I{SOURCE.parent}", f"-I{ROOT}/include"]
    ptx = compile_to_ptx(Path(sys.argv[1]), SOURCE.read_bytes(), flags)
    cuda, kernel = driver(), load_kernel(ptx, "every_macro")
    gputap = ctypes.CDLL(sys.argv[2])
    gputap.gt_tap_device.restype = Device

    tap, result = ctypes.c_void_p(), ctypes.c_void_p()
    call(cuda.cuMemAlloc_v2, ctypes.byref(result), ctypes.c_size_t(4))
    call(gputap.gt_init, None)
    call(gputap.gt_tap_open, None, ctypes.byref(tap))

    device = gputap.gt_tap_device(tap)
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(device), ctypes.addressof(result))
    call(cuda.cuLaunchKernel, kernel, BLOCKS, 1, 1, 64, 1, 1, 0, None, arguments, None)

    evaluated = ctypes.c_int()
    call(cuda.cuMemcpyDtoH_v2, ctypes.byref(evaluated), result, ctypes.c_size_t(4))
    call(gputap.gt_tap_free, tap)
    call(gputap.gt_shutdown)
    print(evaluated.value)


if __name__ == "__main__":
    main()
