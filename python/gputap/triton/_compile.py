"""Gets the traced copy of a kernel that Triton has compiled, from the cache or from _build."""

import functools
import hashlib
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from triton import knobs
from triton.compiler import CompiledKernel
from triton.runtime.cache import get_cache_manager

from .._sites import register_role, register_site
from ._anchors import Source
from ._build import Request, Traced
from ._calls import Numbers, partitions_of
from ._ir import Module
from ._scopes import MARKER, PROTON, marking_proton
from ._stages import Compiler, Original
from ._support import Untraceable

_FILES = "gputap.binary", "gputap.assembly", "gputap.messages"
_TIME_LIMIT_S = 600
_BUILDER = (
    "import sys; _, folder, *sys.path = sys.argv; "
    "from gputap.triton._build import main; main(folder)"
)


def compile_traced(kernel: CompiledKernel, is_chosen: bool) -> Traced:
    """`is_chosen` adds a span for each block, and Proton's scopes."""
    request = request_for(kernel, is_chosen)

    # Triton derives its own keys from other text, so it never finds these files.
    code = [_digest(file) for file in (Path(request.original.shim), *_own_files())]
    key = repr((code, kernel.hash, request.source.text, request.numbers, is_chosen))
    cache = get_cache_manager(hashlib.sha256(key.encode()).hexdigest())

    files = cache.get_group("gputap") or {}
    if len(files) == len(_FILES) and not knobs.compilation.always_compile:
        binary, assembly, messages = (Path(files[name]).read_bytes() for name in _FILES)
        return Traced(binary, assembly.decode(), json.loads(messages))

    traced = _build_apart(request)
    contents = traced.binary, traced.assembly.encode(), json.dumps(traced.messages).encode()
    files = {name: cache.put(data, name) for name, data in zip(_FILES, contents, strict=True)}
    cache.put_group("gputap", files)
    return traced


def request_for(kernel: CompiledKernel, is_chosen: bool) -> Request:
    original = _original_of(kernel)
    source = Source(_source_of(kernel, original, with_proton=is_chosen and PROTON in sys.modules))
    parts = partitions_of(Module(original.ttgir))
    unnamed = max(map(len, parts)) if parts and not source.roles else 0

    numbers = Numbers(
        sites=[site.register() for site in source.sites],
        roles=[register_role(role) for role in source.roles],
        unnamed_roles=[register_role(f"partition {at}") for at in range(unnamed)],
        block=register_site("block"),
        partition=register_site("partition"),
    )
    return Request(original, source, numbers, is_chosen)


def _original_of(kernel: CompiledKernel) -> Original:
    """Refuses a kernel whose copy might not do what it does."""
    metadata, asm = kernel.metadata._asdict(), kernel.asm
    if metadata.get("instrumentation_mode"):
        raise Untraceable("Proton or one of Triton's sanitizers has instrumented it")
    if metadata.get("ir_override") or knobs.compilation.override:
        raise Untraceable("its IR may have been overridden")
    if knobs.runtime.add_stages_inspection_hook:
        raise Untraceable("a hook changes the stages of Triton's compiler")
    if not {"source", "ttgir", "llir"} <= asm.keys():
        raise Untraceable("Triton has not kept its IR, as with TRITON_STORE_BINARY_ONLY")
    if " externally_initialized " in asm["llir"]:
        raise Untraceable("it links a library with variables that the host sets, as NVSHMEM has")
    return Original(metadata, kernel.src.language, asm["ttgir"], asm.get("ptx", ""))


def _source_of(kernel: CompiledKernel, original: Original, with_proton: bool) -> str:
    """Triton's cache has the front end's IR, but without Proton's scopes, and with the paths of
    whichever copy of the program was compiled first. torch.compile keeps no Python function."""
    cached: str = kernel.asm["source"]
    function = getattr(kernel.src.fn, "fn", None)
    if not function:
        return cached

    has_moved = MARKER in cached and f'"{function.__code__.co_filename}"' not in cached
    if not has_moved and not with_proton:
        return cached
    with marking_proton(with_proton):
        return Compiler(original).front_end(kernel.src)


def _build_apart(request: Request) -> Traced:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "request").write_bytes(pickle.dumps(request))
        try:
            done = subprocess.run(
                [sys.executable, "-c", _BUILDER, folder, *sys.path],
                env={**os.environ, "TMPDIR": folder},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIME_LIMIT_S,
            )
        except subprocess.TimeoutExpired:
            raise Untraceable(f"its traced copy did not compile in {_TIME_LIMIT_S} s") from None

        if not Path(folder, "answer").exists():
            last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = last_line[:300] or f"status {done.returncode}"
            raise Untraceable(f"the compiler crashed on its traced copy: {cause}")
        answer: Traced | str = pickle.loads(Path(folder, "answer").read_bytes())

    if isinstance(answer, str):
        raise Untraceable(answer)

    # After some errors, LLVM goes on and makes a binary all the same.
    if error := re.search(rb"(?m)^error: (.{,300})", done.stderr):
        raise Untraceable(f"LLVM refuses its traced copy: {error[1].decode(errors='replace')}")
    return answer


@functools.cache
def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def _own_files() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.py"))
