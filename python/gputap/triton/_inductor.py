"""What torch.compile's code generator, Inductor, needs to be told. It is not imported for that."""

import functools
import sys
from collections.abc import Iterator
from types import ModuleType

import triton

from .._after_import import after_import
from ._scopes import scope, wait
from ._tuning import leave_untraced

# The methods that load or time candidates, in whichever of the module's classes have them.
TUNERS = {
    "torch._inductor.runtime.triton_heuristics": ("precompile", "bench"),
    "torch._inductor.runtime.benchmarking": ("benchmark_gpu", "benchmark_gpu_with_cuda_graph"),
    "torch._inductor.autotune_process": ("benchmark",),
}
COPIER = "user_defined_triton_kernel_transitive_closure_source_code"


def install() -> None:
    after_import("torch._inductor.codegen.wrapper", _copy_imports_too)
    for name in TUNERS:
        after_import(name, _leave_tuners_untraced)


def _leave_tuners_untraced(module: ModuleType) -> None:
    for value in list(vars(module).values()):
        if isinstance(value, type) and value.__module__ == module.__name__:
            for method in TUNERS[module.__name__]:
                leave_untraced(value, method)


def _copy_imports_too(module: ModuleType) -> None:
    """Inductor copies a user's kernel into a file of its own, with only Triton's imports. One with
    scopes would then not compile, traced or not."""
    if not (copy := getattr(module, COPIER, None)):
        return

    @functools.wraps(copy)
    def copy_with_imports(kernel: triton.JITFunction, *arguments: object, **options: object) -> str:
        source: str = copy(kernel, *arguments, **options)
        return source + "".join(f"\n{line}\n" for line in sorted(set(_imports_of(kernel, set()))))

    setattr(module, COPIER, copy_with_imports)


def _imports_of(kernel: triton.JITFunction, seen: set[object]) -> Iterator[str]:
    """The lines that import what the kernel, and the functions that it calls, use of gputap."""
    seen.add(kernel.fn)
    for name in kernel.fn.__code__.co_names:
        value = kernel.fn.__globals__.get(name)
        if value is sys.modules["gputap"]:
            yield f"import gputap.triton, gputap as {name}"
        elif value is sys.modules["gputap.triton"]:
            yield f"import gputap.triton as {name}"
        elif value is scope or value is wait:
            yield f"from gputap.triton import {value.__name__} as {name}"
        elif isinstance(value, triton.JITFunction) and value.fn not in seen:
            yield from _imports_of(value, seen)
