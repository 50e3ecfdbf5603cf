"""As much of PyTorch as the Triton tests use, over the stand-in driver. Importing it also gives
Triton a driver that runs each kernel's PTX there. Triton's compiler and its JIT are real."""

import array
import ctypes
import math
import random
import time
from types import SimpleNamespace

import triton_driver
from triton_driver import call

float32, int32, uint8 = "float32", "int32", "uint8"
CODES = {float32: "f", int32: "i", uint8: "B"}


class Tensor:
    """It has one dimension, whatever its shape was."""

    def __init__(self, values, dtype):
        self.dtype = dtype
        self.host = array.array(CODES[dtype], values)
        self.address = ctypes.c_uint64()
        call("cuMemAlloc_v2", ctypes.byref(self.address), self.bytes())
        call("cuMemcpyHtoDAsync_v2", self.address, self.host_address(), self.bytes(), None)
        triton_driver.synchronize()

    def __del__(self):
        triton_driver.free(self.address)

    def host_address(self):
        return ctypes.c_void_p(self.host.buffer_info()[0])

    def bytes(self):
        return ctypes.c_size_t(self.numel() * self.element_size())

    def numel(self):
        return len(self.host)

    def element_size(self):
        return self.host.itemsize

    def data_ptr(self):
        return self.address.value

    def flatten(self):
        return self

    def tolist(self):
        call("cuMemcpyDtoH_v2", self.host_address(), self.address, self.bytes())
        return self.host.tolist()


def rand(*shape, device):
    return Tensor((random.random() for _ in range(math.prod(shape))), float32)


def zeros(shape, *, dtype=float32, device):
    return Tensor([0] * math.prod(shape), dtype)


empty = zeros


def empty_like(tensor):
    return zeros([tensor.numel()], dtype=tensor.dtype, device="cuda")


class Event:
    def __init__(self, enable_timing):
        self.seconds = None

    def record(self):
        triton_driver.synchronize()
        self.seconds = time.perf_counter()

    def elapsed_time(self, end):
        return (end.seconds - self.seconds) * 1000


cuda = SimpleNamespace(
    Event=Event,
    device_count=lambda: 2,
    get_device_name=lambda: "a stand-in",
    is_available=lambda: True,
    set_device=triton_driver.set_device,
    synchronize=triton_driver.synchronize,
)
