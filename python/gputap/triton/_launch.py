"""Launches a kernel's traced copy in its place, while a trace is being taken."""

import atexit
import fnmatch
import functools
import os
import re
import threading
import weakref
from types import SimpleNamespace
from typing import NamedTuple

from triton.compiler.compiler import CompiledKernel
from triton.runtime import driver
from triton.runtime.autotuner import Autotuner

from .. import _shim
from .._sites import default_tap
from ._build import Traced
from ._compile import compile_traced
from ._occupancy import blocks_that_fit
from ._scopes import MARKER
from ._support import Untraceable, reason_of, say
from ._tuning import is_tuning, leave_untraced

# The loops in which a block may wait for another, in Triton's IR or in inline assembly.
_MAY_SPIN = re.compile(r"scf\.while|atomic_poll|\bbra\b|s_cbranch")

# `gputap run --kernels` sets this variable.
_patterns = [text for text in os.environ.get("_GPUTAP_KERNELS", "").split(",") if text]
_chosen: dict[str, bool] = {}  # for each kernel that has been loaded, whether a pattern matches it

_lock = threading.RLock()  # of the next, and of each launcher's copies
_in_use: "weakref.WeakSet[_Launcher]" = weakref.WeakSet()  # not those that were only tuned


def install() -> None:
    """Triton's hooks are not given the kernel, so its method that loads one is wrapped."""
    load = CompiledKernel._init_handles

    @functools.wraps(load)
    def load_and_wrap(kernel: CompiledKernel) -> None:
        if kernel.module is not None:
            return
        load(kernel)

        is_chosen = any(fnmatch.fnmatchcase(kernel.name, pattern) for pattern in _patterns)
        _chosen[kernel.name] = is_chosen
        if is_chosen or MARKER in kernel.asm.get("source", ""):
            kernel._run = _Launcher(kernel, is_chosen)
            kernel._run.current_copy()

    CompiledKernel._init_handles = load_and_wrap
    leave_untraced(Autotuner, "_bench")
    atexit.register(_say_if_nothing_matched)


def _say_if_nothing_matched() -> None:
    if _patterns and _chosen and not any(_chosen.values()):
        names = ", ".join(sorted(_chosen)[:8]) + (", ..." if len(_chosen) > 8 else "")
        say(f"--kernels {','.join(_patterns)} matched none of the Triton kernels: {names}.")


class _Copy(NamedTuple):
    function: object
    registers: int
    fitting: int  # how many of its blocks the GPU holds at once
    fitting_untraced: int


class _Launcher:
    """Stands in for a kernel's launcher, and passes it another function to launch."""

    def __init__(self, kernel: CompiledKernel, is_chosen: bool) -> None:
        self._launch = kernel._run
        self._kernel = SimpleNamespace(**vars(kernel))  # the kernel itself would make a cycle
        self._is_chosen = is_chosen
        self._backend = kernel.metadata.target.backend
        self._device = driver.active.get_current_device()
        self._may_spin = getattr(kernel.metadata, "launch_cooperative_grid", False) or bool(
            _MAY_SPIN.search(kernel.asm.get("ttgir", ""))
        )
        self._has_failed = False
        self._traced: Traced | None = None
        self._copies: dict[bytes, _Copy] = {}  # by the tap that each writes to

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "_launch"), name)

    def __call__(
        self, x: int, y: int, z: int, stream: object, function: object, *rest: object
    ) -> object:
        copy = self.current_copy()
        if copy and self._suits(copy, x * y * z):
            function = copy.function
        return self._launch(x, y, z, stream, function, *rest)

    def current_copy(self) -> _Copy | None:
        """Loading a module can wait for a running kernel, which may be waiting for this one. So a
        copy is loaded with its kernel, or with all the others at a trace's first launch."""
        if self._has_failed or is_tuning.get():
            return None
        try:
            handle = default_tap(self._backend, self._device)
        except Exception as error:
            self._give_up(error)
            return None

        tap = bytes(handle)
        if self not in _in_use or (handle.layout and tap not in self._copies):
            with _lock:
                _in_use.add(self)
                for launcher in list(_in_use) if handle.layout else ():
                    if launcher._device == self._device:
                        launcher._load_once(tap)
        return self._copies.get(tap)

    def _give_up(self, error: Exception) -> None:
        self._has_failed = True
        say(f"{self._kernel.name} runs untraced: {reason_of(error)}.")

    def _load_once(self, tap: bytes) -> None:
        if not self._has_failed and tap not in self._copies:
            try:
                self._copies[tap] = self._load(tap)
            except Exception as error:  # whatever it is, the job goes on
                self._give_up(error)

    def _load(self, tap: bytes) -> _Copy:
        """The module is never unloaded, since a graph may have captured its function."""
        kernel, metadata, utils = self._kernel, self._kernel.metadata, driver.active.utils
        self._traced = self._traced or compile_traced(kernel, self._is_chosen)
        _, function, registers, spills, most_threads = utils.load_binary(
            kernel.name, _shim.bind(self._traced.binary, tap), metadata.shared, self._device
        )
        if metadata.num_warps * metadata.target.warp_size > most_threads:
            raise Untraceable("its threads would need more registers than a block can have")

        for message in self._traced.messages:
            say(message)
        if spills > kernel.n_spills:
            say(
                f"tracing slows {kernel.name}, since each thread now spills {spills} registers to "
                f"memory, against {kernel.n_spills} untraced."
            )

        device = utils.get_device_properties(self._device)
        room = device["max_shared_mem"] // max(metadata.shared, 1)
        now, before = (
            min(room, blocks_that_fit(self._backend, count, metadata.num_warps))
            * device["multiprocessor_count"]
            // metadata.num_ctas
            for count in (registers, kernel.n_regs)
        )
        return _Copy(function, registers, now, before)

    def _suits(self, copy: _Copy, blocks: int) -> bool:
        """With more registers, fewer blocks run at once. Any that wait for the rest would hang."""
        if blocks <= copy.fitting:
            return True

        if self._may_spin and blocks <= copy.fitting_untraced:
            say(
                f"{self._kernel.name} runs untraced when it has {copy.fitting + 1} to "
                f"{copy.fitting_untraced} blocks: they may wait for each other, and with the "
                "registers that tracing adds, they would not all run at once."
            )
            return False

        if 3 * copy.fitting <= 2 * copy.fitting_untraced:
            say(
                f"tracing may slow {self._kernel.name}, since each thread now has {copy.registers} "
                f"registers, and the blocks that run at once fall from {copy.fitting_untraced} to "
                f"{copy.fitting}."
            )
        return True
