"""Runs the stages of Triton's compiler one at a time, on IR that gputap has changed."""

import json
import tempfile
from typing import Any

from triton import knobs
from triton._C.libtriton import ir
from triton.compiler.compiler import make_backend

from .. import _shim
from ._anchors import ADDRESS
from ._ir import Module
from ._registers import ptxas_log
from ._scopes import MARKER, marking_proton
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


class Compiler:
    """The compiler, with the options that Triton used for this kernel."""

    def __init__(self, kernel: Any) -> None:
        self.src = kernel.src
        self.asm = kernel.asm
        self.metadata = kernel.metadata._asdict()
        if self.metadata.get("instrumentation_mode"):
            raise Untraceable("Proton or one of Triton's sanitizers has instrumented it")
        if self.metadata.get("ir_override") or knobs.compilation.override:
            raise Untraceable("its IR may have been overridden")
        if "source" not in self.asm or "ttgir" not in self.asm:
            raise Untraceable("Triton has not kept its IR. Is TRITON_STORE_BINARY_ONLY set?")

        self.target = self.metadata["target"]
        self.is_amd = self.target.backend == "hip"
        self.shim = _shim.path(self.target.arch if self.is_amd else self.target.backend)
        self.untraced = Module(self.asm["ttgir"])

        # JSON has made lists of tuples, and warp specialisation has added to num_warps.
        options = {k: tuple(v) if isinstance(v, list) else v for k, v in self.metadata.items()}
        options["num_warps"] = self.untraced.attribute("ttg.num-warps")
        options["extern_libs"] = {**dict(options["extern_libs"]), "gputap": self.shim}

        self.backend = make_backend(self.target)
        self.options = self.backend.parse_options(options)
        self.stages: dict[str, Any] = {}
        self.backend.add_stages(self.stages, self.options, self.src.language)
        self.results = {"hash": kernel.hash, "target": self.target, **vars(self.options)}

        self.context = ir.context()
        ir.load_dialects(self.context)
        self.backend.load_dialects(self.context)

    def source(self, with_proton: bool) -> str:
        """Triton's cache has the front end's IR, but without Proton's scopes, and with the paths of
        whichever copy of the program was compiled first. torch.compile keeps no Python function."""
        cached: str = self.asm["source"]
        function = getattr(self.src.fn, "fn", None)
        if not function:
            return cached

        has_moved = MARKER in cached and f'"{function.__code__.co_filename}"' not in cached
        if not has_moved and not with_proton:
            return cached

        codegen = self.backend.get_codegen_implementation(self.options)
        modules = self.backend.get_module_map()
        with marking_proton(with_proton):
            return str(self.src.make_ir(self.target, self.options, codegen, modules, self.context))

    def _parse(self, text: str) -> Any:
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
            if name in results and results[name] != self.metadata[name]:
                raise Untraceable(f"tracing would change its {name}")
        return str(assembly)

    def assemble(self, assembly: str) -> bytes:
        return bytes(self.stages[self.backend.binary_ext](assembly, self.results))

    def serialises_wgmma(self, assembly: str) -> bool:
        """It also finds out quietly whether ptxas can keep within the kernel's `maxnreg`."""
        if "wgmma.mma_async" not in assembly and ".maxnreg" not in assembly:
            return False
        return "wgmma.mma_async instructions are serialized" in ptxas_log(assembly, self.target.arch)
