"""Launches a kernel's traced copy in its place, while a trace is being taken."""

import atexit
import fnmatch
import functools
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from triton.compiler.compiler import CompiledKernel
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner

from .. import _shim
from .._library import Error
from .._sites import default_tap
from ._compile import Traced, compile_traced
from ._registers import blocks_that_fit
from ._scopes import MARKER
from ._support import Untraceable, say

INDUCTOR = "torch._inductor.runtime.triton_heuristics"

# `gputap run --kernels` sets this variable.
_patterns = [text for text in os.environ.get("_GPUTAP_KERNELS", "").split(",") if text]
_chosen: dict[str, bool] = {}  # for each kernel that has been loaded, whether a pattern matches it
_is_tuning = ContextVar("is_tuning", default=False)


def install() -> None:
    """Triton's hooks are not given the kernel, so its method that loads one is wrapped."""
    load = CompiledKernel._init_handles

    @functools.wraps(load)
    def load_and_wrap(kernel: Any) -> None:
        if kernel.module is not None:
            return
        load(kernel)

        is_chosen = any(fnmatch.fnmatchcase(kernel.name, pattern) for pattern in _patterns)
        _chosen[kernel.name] = is_chosen
        if is_chosen or MARKER in kernel.asm.get("source", ""):
            kernel._run = _Launcher(kernel, is_chosen)
            if INDUCTOR in sys.modules:
                _leave_untraced(sys.modules[INDUCTOR].CachingAutotuner, "bench")

    CompiledKernel._init_handles = load_and_wrap
    _leave_untraced(Autotuner, "_bench")
    atexit.register(_say_if_nothing_matched)


@functools.cache
def _leave_untraced(tuner: type, method: str) -> None:
    """An autotuner must choose as it does untraced, since it may keep its choice for later runs."""
    measure: Callable[..., object] = getattr(tuner, method)

    @functools.wraps(measure)
    def measure_untraced(*arguments: object, **options: object) -> object:
        token = _is_tuning.set(True)
        try:
            return measure(*arguments, **options)
        finally:
            _is_tuning.reset(token)

    setattr(tuner, method, measure_untraced)


def _say_if_nothing_matched() -> None:
    if _patterns and _chosen and not any(_chosen.values()):
        names = ", ".join(sorted(_chosen)[:8]) + (", ..." if len(_chosen) > 8 else "")
        say(f"--kernels {','.join(_patterns)} matched none of the Triton kernels: {names}.")


class _Launcher:
    """Stands in for a kernel's launcher, and passes it another function to launch."""

    def __init__(self, kernel: Any, is_chosen: bool) -> None:
        self._launch = kernel._run
        self._kernel = SimpleNamespace(**vars(kernel))  # the kernel itself would make a cycle
        self._is_chosen = is_chosen
        self._device = driver.active.get_current_device()
        self._lock = threading.Lock()
        self._has_failed = False
        self._traced: Traced | None = None
        self._loaded: tuple[bytes, object] = b"", None  # a tap, and the function that writes to it
        self._most_blocks = sys.maxsize

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "_launch"), name)

    def __call__(self, x: int, y: int, z: int, stream: object, function: object, *rest: object) -> object:
        if not self._has_failed and not _is_tuning.get():
            try:
                function = self._traced_function(x * y * z) or function
            except Exception as error:  # whatever it is, the job goes on
                self._has_failed = True
                reason = error if isinstance(error, Untraceable | Error) else repr(error)[:300]
                say(f"{self._kernel.name} runs untraced: {str(reason).rstrip('.')}.")
        return self._launch(x, y, z, stream, function, *rest)

    def _traced_function(self, blocks: int) -> object:
        tap = default_tap(self._kernel.metadata.target.backend, self._device)
        if not tap.layout:
            return None

        if self._loaded[0] != bytes(tap):
            with self._lock:
                if self._loaded[0] != bytes(tap):
                    self._loaded = bytes(tap), self._load(bytes(tap), blocks)
        if blocks > self._most_blocks:
            raise Untraceable(
                "it is a cooperative launch, and with the registers that tracing adds, its blocks "
                "would not all fit on the GPU at once"
            )
        return self._loaded[1]

    def _load(self, tap: bytes, blocks: int) -> object:
        """The module is never unloaded, since a graph may have captured its function."""
        kernel, metadata, utils = self._kernel, self._kernel.metadata, driver.active.utils
        self._traced = self._traced or compile_traced(kernel, self._is_chosen)
        binary = _shim.bind(self._traced.binary, tap)
        _, function, registers, spills, most_threads = utils.load_binary(
            kernel.name, binary, metadata.shared, self._device
        )

        if metadata.num_warps * metadata.target.warp_size > most_threads:
            raise Untraceable("its threads would need more registers than a block can have")

        device = utils.get_device_properties(self._device)
        sms = device["multiprocessor_count"] // metadata.num_ctas
        room = device["max_shared_mem"] // max(metadata.shared, 1)
        before, now = (
            min(room, blocks_that_fit(metadata.target.backend, count, metadata.num_warps))
            for count in (kernel.n_regs, registers)
        )
        if metadata.launch_cooperative_grid and now < before:
            self._most_blocks = now * sms

        for message in self._traced.messages:
            say(message)
        if spills > kernel.n_spills:
            say(
                f"tracing slows {kernel.name}, since each thread now spills {spills} registers to "
                f"memory, against {kernel.n_spills} untraced."
            )
        elif 3 * now <= 2 * before and now * sms < blocks <= self._most_blocks:
            say(
                f"tracing slows {kernel.name}, since each thread now has {registers} registers, and "
                f"the blocks that fit on an SM fall from {before} to {now}."
            )
        return function
