"""Runs the stages of Triton's compiler one at a time, on IR that gputap has changed."""

import contextlib
import io
import json
import tempfile
from dataclasses import dataclass
from typing import Any

from triton import knobs
from triton._C.libtriton import ir
from triton.compiler.compiler import ASTSource, make_backend

from .. import _shim
from ._anchors import ADDRESS
from ._ir import Module
from ._support import Untraceable

# The copy is launched with the kernel's own launcher, so these must be the same in both.
LAUNCH_FIELDS = (
    "name",
    "num_warps",
    "shared",
    "tmem_size",
    "global_scratch_size",
    "tensordesc_meta",
)


@dataclass
class Original:
    """What Triton made of the kernel, in a form that can be sent to another process."""

    metadata: dict[str, Any]
    language: Any
    ttgir: str
    ptx: str  # empty on AMD

    @property
    def shim(self) -> str:
        target = self.metadata["target"]
        return _shim.path(target.arch if target.backend == "hip" else target.backend)


class Compiler:
    """The compiler, with the options that Triton used for this kernel."""

    def __init__(self, original: Original) -> None:
        self.original = original
        self.target = original.metadata["target"]
        self.is_amd = self.target.backend == "hip"

        # JSON has made lists of tuples, and warp specialisation has added to num_warps.
        options = {k: tuple(v) if isinstance(v, list) else v for k, v in original.metadata.items()}
        options["num_warps"] = Module(original.ttgir).attribute("ttg.num-warps")
        options["extern_libs"] = {**dict(options["extern_libs"]), "gputap": original.shim}

        self.backend = make_backend(self.target)
        self.options = self.backend.parse_options(options)
        self.stages: dict[str, Any] = {}
        self.backend.add_stages(self.stages, self.options, original.language)
        self.results = {"hash": options["hash"], "target": self.target, **vars(self.options)}

        self.context = ir.context()
        ir.load_dialects(self.context)
        self.backend.load_dialects(self.context)

    def front_end(self, source: ASTSource) -> str:
        codegen = self.backend.get_codegen_implementation(self.options)
        modules = self.backend.get_module_map()
        return str(source.make_ir(self.target, self.options, codegen, modules, self.context))

    def _parse(self, text: str) -> ir.module:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".mlir") as file:
            file.write(text)
            file.flush()
            module = ir.parse_mlir_module(file.name, self.context)
        module.context = self.context
        return module

    def optimise(self, text: str) -> str:
        module = self._parse(text)
        names = list(self.stages)
        for name in names[: names.index("llir")]:
            module = self.stages[name](module, self.results)
        return str(module)

    def lower(self, text: str) -> str:
        """Returns the assembly."""
        llir = self.stages["llir"](self._parse(text), self.results)
        if str(ADDRESS) in llir:
            raise Untraceable("Triton has changed the marks of its scopes")

        assembly = self.stages["amdgcn" if self.is_amd else "ptx"](llir, self.results)
        results = json.loads(json.dumps(self.results, default=vars))
        for name in LAUNCH_FIELDS:
            if name in results and results[name] != self.original.metadata[name]:
                raise Untraceable(f"tracing would change its {name}")
        return str(assembly)

    def assemble(self, assembly: str) -> tuple[bytes, str]:
        """Returns the binary, and the log of ptxas, which refuses a path that is not ASCII."""
        text = assembly.encode("ascii", "replace").decode()
        with knobs.nvidia.scope(), contextlib.redirect_stdout(io.StringIO()) as log:
            knobs.nvidia.dump_ptxas_log = True
            binary = self.stages[self.backend.binary_ext](text, self.results)
        return bytes(binary), log.getvalue()
