"""Makes the host's code give a traced kernel its hidden arguments.

That code asks libgputap for the default tap at each call, so it serves any device and any trace.
It may be exported to a process in which the kernel's site numbers mean something else. So it also
registers the sites, and gives the kernel an inert tap if their numbers differ.
"""

import ctypes
import hashlib
import os

from cutlass._mlir import ir
from cutlass._mlir.dialects import arith, llvm, scf
from cutlass.cutlass_dsl import extract_mlir_values

from .._library import BACKENDS, SITE_CLASSES, SONAME, SiteOptions, c_path, c_text
from .._sites import Site
from ._fences import add_fences
from ._kernel import NAME, SITES, TAP_WORDS, Kernel, call, constant, find, integer_type

CURRENT_DEVICE = 0
STDERR = 2

# The DSL's JIT compiler looks for functions among the process's global symbols.
ctypes.CDLL(SONAME, os.RTLD_NOLOAD | os.RTLD_GLOBAL)


def finish_module(_dsl: object, module: ir.Module, _name: str) -> None:
    """Runs when the DSL has traced a host function and its kernels, before it compiles them."""
    parts = list(module.body.operations)
    kernels = {
        operation.attributes["sym_name"].value: Kernel(operation.operation)
        for part in parts
        if part.operation.name == "gpu.module"
        for operation in part.regions[0].blocks[0].operations
        if SITES in operation.attributes
    }
    for kernel in kernels.values():
        kernel.finish()
        add_fences(kernel.operation)

    for function in parts:
        if kernels and function.operation.name == "func.func":
            for launch in find(function, {"cuda.launch_ex"}):
                if launched := kernels.get(launch.attributes["callee"].value[-1]):
                    # Opening the tap may wait for the device, so it comes before any launch.
                    with ir.InsertionPoint.at_block_begin(function.regions[0].blocks[0]):
                        tap = _tap_for(module, launched)
                    _extend(launch, tap)


def _extend(launch: ir.Operation, arguments: list[ir.Value]) -> None:
    """An operation's operands cannot be added to, so this replaces it."""
    extended = ir.Operation.create(
        launch.name,
        results=[result.type for result in launch.results],
        operands=extract_mlir_values([*launch.operands, *arguments]),
        attributes={name: launch.attributes[name] for name in launch.attributes},
        loc=launch.location,
        ip=ir.InsertionPoint(launch),
    )
    for old, new in zip(launch.results, extended.results, strict=True):
        old.replace_all_uses_with(new)
    launch.erase()


def _tap_for(module: ir.Module, kernel: Kernel) -> list[ir.Value]:
    """A call that fails still gives a result: an inert tap, or the number of the overflow site."""
    word, pointer = integer_type(64), llvm.PointerType.get()
    options = llvm.alloca(pointer, constant(32, ctypes.sizeof(SiteOptions) // 8), word)
    result = llvm.alloca(pointer, constant(32, TAP_WORDS), word)

    is_stale = constant(1, 0)
    for site in kernel.sites:
        if site.is_role:
            call("gt_register_role", _string(module, c_text(site.name)), result)
        else:
            _fill_options(module, options, site)
            call("gt_register_site", options, result)
        number = llvm.load(integer_type(32), result)
        is_stale = arith.ori(is_stale, _differ(number, constant(32, site.register())))

    call("gt_tap_default", constant(32, BACKENDS["cuda"]), constant(32, CURRENT_DEVICE), result)
    tap = [llvm.load(word, _offset(result, 8 * index)) for index in range(TAP_WORDS)]
    _say_once_if(
        module,
        arith.andi(is_stale, _differ(tap[0], constant(64, 0))),
        f"gputap: the kernel {kernel.attributes[NAME].value} runs untraced, since another "
        "process compiled it and numbered its sites. Compile it in this one to trace it.\n",
    )
    return [arith.select(is_stale, constant(64, 0), each) for each in tap]


def _differ(left: ir.Value, right: ir.Value) -> ir.Value:
    return arith.cmpi(arith.CmpIPredicate.ne, left, right)


def _say_once_if(module: ir.Module, condition: ir.Value, message: str) -> None:
    branch = scf.IfOp(condition)
    with ir.InsertionPoint(branch.then_block):
        # Clearing the first byte of the text leaves nothing to say.
        address = _string(module, c_text(message))
        arguments = constant(32, STDERR), address, call("strlen", address, result_bits=64)
        call("write", *arguments, result_bits=64)
        llvm.store(constant(8, 0), address)
        scf.YieldOp([])


def _fill_options(module: ir.Module, options: ir.Value, site: Site) -> None:
    values = {
        "size": constant(64, ctypes.sizeof(SiteOptions)),
        "name": _string(module, c_text(site.name)),
        "file": _string(module, c_path(site.file)),
        "line": constant(32, site.line),
        "site_class": constant(32, SITE_CLASSES[site.site_class]),
        "bytes": constant(64, ctypes.c_int64(site.bytes).value),
        "flops": constant(64, ctypes.c_int64(site.flops).value),
    }
    for field, *_ in SiteOptions._fields_:
        llvm.store(values[field], _offset(options, getattr(SiteOptions, field).offset))


def _offset(address: ir.Value, size: int) -> ir.Value:
    return llvm.GEPOp(address.type, address, [], [size], integer_type(8), "None").result


def _string(module: ir.Module, text: bytes | None) -> ir.Value:
    """The address of a C string in the module."""
    content = (text or b"") + b"\0"
    symbol = "gputap_text_" + hashlib.sha256(content).hexdigest()[:32]
    if symbol not in ir.SymbolTable(module.operation):
        llvm.GlobalOp(
            ir.Type.parse(f"!llvm.array<{len(content)} x i8>"),
            symbol,
            ir.Attribute.parse("#llvm.linkage<internal>"),
            value=ir.StringAttr.get(content),
            ip=ir.InsertionPoint.at_block_begin(module.body),
        )
    return llvm.AddressOfOp(llvm.PointerType.get(), symbol).result
