"""A driver for Triton, over the stand-in for libcuda, which runs PTX and not machine code."""

import ctypes
import functools
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import triton
from triton.backends.compiler import GPUTarget

cuda = ctypes.CDLL("libcuda.so.1")
SCALARS = {"i32": ctypes.c_int32, "fp32": ctypes.c_float}
TAP_BYTES = 32


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        raise RuntimeError(f"{name} returned {status}")


def set_device(ordinal):
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), ordinal)
    call("cuCtxSetCurrent", context)
    word_on(ordinal)


def current_device():
    device = ctypes.c_int()
    call("cuCtxGetDevice", ctypes.byref(device))
    return device.value


@functools.cache
def word_on(device):
    address = ctypes.c_uint64()
    call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(4))
    return address


def synchronize():
    """The stand-in takes any other way of waiting for a kernel for a deadlock of gputap's."""
    word = word_on(current_device())
    call("cuMemcpyDtoH_v2", ctypes.byref(ctypes.c_int()), word, ctypes.c_size_t(4))


def free(address):
    synchronize()
    call("cuMemFree_v2", address)


def ptx_of(cubin):
    """Triton's cache has the PTX of each binary. A traced one has had its tap written in since,
    so the PTX is given the bytes that are now at that variable's place in the cubin."""
    cache = Path(triton.knobs.cache.dir)
    for file in cache.glob("*/*.cubin"):
        if file.read_bytes() == cubin:
            return file.with_suffix(".ptx").read_text()

    for file in cache.glob("*/gputap.binary"):
        ptx, stored = file.with_suffix(".assembly").read_text(), file.read_bytes()
        values = re.search(r"gputap_bound\[32\] = \{(.*)\}", ptx)[1]
        at = stored.index(bytes(map(int, values.split(","))))
        if stored[:at] + cubin[at : at + TAP_BYTES] + stored[at + TAP_BYTES :] == cubin:
            return ptx.replace(values, ", ".join(map(str, cubin[at : at + TAP_BYTES])))
    raise LookupError("the cache has no such cubin")


def resources_of(cubin):
    """A thread's registers, and the words of its stack."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        text = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        )
    registers, stack_bytes = re.search(rb"REG:(\d+) STACK:(\d+)", text).groups()
    return int(registers), int(stack_bytes) // 4


def load_binary(name, cubin, shared, device):
    assert device == current_device()
    synchronize()
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    call("cuModuleLoadData", ctypes.byref(module), ptx_of(cubin).encode())
    call("cuModuleGetFunction", ctypes.byref(function), module, name.encode())
    registers, spills = resources_of(cubin)
    return module.value, function.value, registers, spills, min(1024, 65536 // registers)


def launch(types, metadata, x, y, z, stream, function, _, about, on_enter, on_exit, *arguments):
    values = [
        ctypes.c_uint64(value.data_ptr()) if kind[0] == "*" else SCALARS[kind](value)
        for kind, value in zip(types, arguments, strict=True)
        if kind != "constexpr"
    ]

    # The last two parameters are for scratch memory, of which Proton uses the second.
    values += [ctypes.c_uint64(), ctypes.c_uint64()]
    if size := x * y * z * metadata.profile_scratch_size:
        allocate = triton.runtime._allocation._profile_allocator
        values[-1].value = allocate(size, metadata.profile_scratch_align, stream).data_ptr()

    addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    shape = x, y, z, 32 * metadata.num_warps, 1, 1, metadata.shared
    on_enter(about)
    call("cuLaunchKernel", ctypes.c_void_p(function), *shape, None, addresses, None)
    if size:
        synchronize()
    on_exit(about)


call("cuInit", 0)
set_device(0)
triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_device=current_device,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
        launcher_cls=lambda source, metadata: functools.partial(
            launch, list(source.signature.values()), metadata
        ),
        utils=SimpleNamespace(
            get_device_properties=lambda _: {"max_shared_mem": 232448, "multiprocessor_count": 4},
            load_binary=load_binary,
            unload_module=lambda module: None,
        ),
    )
)
