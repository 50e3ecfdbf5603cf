"""Adds hidden parameters and calls of the shim to the kernel that CuTe DSL is tracing.

All that is known about a kernel is kept in attributes of its operation. So a compilation that fails
leaves nothing behind, and the DSL's cache key covers it all.
"""

import functools
import hashlib
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cutlass
from cutlass import cute
from cutlass._mlir import ir
from cutlass._mlir.dialects import arith

from .. import _shim
from .._library import Error
from .._sites import Site

WARP_THREADS = 32
TAP_WORDS = 4
EXITS = {"lir.return", "cuda.return", "nvvm.exit"}

SITES = "gputap.sites"
NAME = "gputap.name"
LANE_THREADS = "gputap.lane_threads"
SHIM_DIGEST = "gputap.shim"


def integer_type(bits: int) -> ir.Type:
    return ir.IntegerType.get_signless(bits)


def constant(bits: int, value: int) -> ir.Value:
    return arith.constant(integer_type(bits), value)


def call(
    name: str, *arguments: ir.Value, result_bits: int = 32, source: str | None = None
) -> ir.Value:
    """Calls an external function, which is in the bitcode file `source` if that is given."""
    function = cute.ffi(
        name=name,
        params_types=[argument.type for argument in arguments],
        return_type=integer_type(result_bits),
        source=source,
    )
    return function(*arguments)


def find(parent: ir.Operation, names: set[str]) -> list[ir.Operation]:
    """The operations with one of these names, at any depth."""
    found = []

    def visit(operation: ir.Operation) -> ir.WalkResult:
        if operation.name in names:
            found.append(operation)
        return ir.WalkResult.ADVANCE

    parent.operation.walk(visit)
    return found


def _call_shim(name: str, *arguments: ir.Value, result_bits: int = 32) -> ir.Value:
    return call(name, *arguments, result_bits=result_bits, source=_shim.path("cuda"))


@functools.cache
def _shim_digest() -> str:
    """The DSL's cache knows a library only by its path, which an upgrade of gputap keeps."""
    return hashlib.sha256(Path(_shim.path("cuda")).read_bytes()).hexdigest()


def _being_traced() -> tuple[Any, Any]:
    """The DSL and the Python function of the current kernel, for which it has no interface."""
    frame = inspect.currentframe()
    while frame and not (frame.f_code.co_name == "kernel_wrapper" and "funcBody" in frame.f_locals):
        frame = frame.f_back
    dsl = frame.f_locals.get("self") if frame else None
    if not frame or not hasattr(dsl, "register_trace_finalize_hook"):
        raise Error(f"gputap.cute does not know CuTe DSL {cutlass.__version__}: it needs 4.9")
    return dsl, frame.f_locals["funcBody"]


class Kernel:
    """A traced kernel. Its parameters end with the words of the tap."""

    def __init__(self, operation: ir.Operation) -> None:
        self.operation = operation
        self.attributes = operation.attributes
        self.entry = operation.regions[0].blocks[0]

    @classmethod
    def current(cls, finish_module: Callable[..., None]) -> "Kernel":
        """The kernel being traced. The DSL will call `finish_module` before it compiles that."""
        try:
            operation = ir.InsertionPoint.current.block.owner.operation
        except ValueError:
            operation = None
        while operation is not None and "gpu.kernel" not in operation.attributes:
            operation = operation.parent
        if operation is None:
            raise Error("gputap.cute is for code in a @cute.kernel. On the host, use gputap.span.")

        kernel = cls(operation)
        if SITES not in kernel.attributes:
            kernel._start(finish_module)
        return kernel

    @property
    def sites(self) -> list[Site]:
        return [Site(*fields) for fields in json.loads(self.attributes[SITES].value)]

    def number_of(self, site: Site) -> ir.Value:
        """The site's number, as a constant. As a parameter it would cost about three registers."""
        number = constant(32, site.register())
        if site not in (sites := self.sites):
            self.attributes[SITES] = ir.StringAttr.get(json.dumps([*sites, site]))
        return number

    def call(self, name: str, *arguments: ir.Value) -> None:
        _call_shim(name, self._lane_operation().result, *arguments)

    def set_lane_threads(self, threads: int) -> None:
        if LANE_THREADS in self.attributes and self.attributes[LANE_THREADS].value != threads:
            raise ValueError("a kernel cannot call gputap.cute.lanes with two different sizes")
        self.attributes[LANE_THREADS] = ir.IntegerAttr.get(integer_type(32), threads)

    def finish(self) -> None:
        """Opens the lane at the kernel's start, and closes it on every way out."""
        threads = WARP_THREADS
        if LANE_THREADS in self.attributes:
            threads = self.attributes[LANE_THREADS].value
        first = len(self.entry.arguments) - TAP_WORDS
        tap = [self.entry.arguments[first + word] for word in range(TAP_WORDS)]

        with ir.InsertionPoint.after(self._lane_operation()):
            writes = _call_shim("gputap_leader", constant(32, threads))
            name = [constant(64, word) for word in _shim.name_words(self.attributes[NAME].value)]
            self.call("gputap_open", writes, *tap, *name)

        for way_out in find(self.operation, EXITS):
            with ir.InsertionPoint(way_out):
                self.call("gputap_close")

    def _start(self, finish_module: Callable[..., None]) -> None:
        dsl, function = _being_traced()
        dsl.register_trace_finalize_hook(finish_module)
        self.attributes[NAME] = ir.StringAttr.get(function.__qualname__.split("<locals>.")[-1])
        self.attributes[SITES] = ir.StringAttr.get("[]")
        self.attributes[SHIM_DIGEST] = ir.StringAttr.get(_shim_digest())

        self._add_parameters([integer_type(64)] * TAP_WORDS)
        with ir.InsertionPoint.at_block_begin(self.entry):
            _call_shim("gputap_lane", constant(32, 0), result_bits=64)

    def _lane_operation(self) -> ir.Operation:
        return next(
            operation
            for operation in self.entry.operations
            if "callee" in operation.attributes
            and operation.attributes["callee"].value == "gputap_lane"
        )

    def _add_parameters(self, types: list[ir.Type]) -> None:
        for each in types:
            self.entry.add_argument(each, self.operation.location)
        before = ir.FunctionType(self.attributes["function_type"].value)
        after = ir.FunctionType.get([*before.inputs, *types], before.results)
        self.attributes["function_type"] = ir.TypeAttr.get(after)

        others = list(self.attributes["arg_attrs"]) if "arg_attrs" in self.attributes else []
        padding = [ir.DictAttr.get({})] * (len(after.inputs) - len(others))
        self.attributes["arg_attrs"] = ir.ArrayAttr.get(others + padding)
