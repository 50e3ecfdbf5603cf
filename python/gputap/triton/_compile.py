"""Compiles the traced copy of a kernel that Triton has compiled, or finds it in the cache."""

import functools
import hashlib
import json
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton import knobs
from triton.runtime.cache import get_cache_manager

from .._sites import register_role, register_site
from ._anchors import Source
from ._calls import Instrumenter, Numbers, partitions_of
from ._ir import Module
from ._placement import place
from ._scopes import PROTON
from ._stages import Compiler

_FILES = "gputap.binary", "gputap.assembly", "gputap.messages"
_PIPELINE = re.compile(r"(?!arith|scf|tt\.store)\w+\..*(dot|mma|mfma|async|copy|wait|alloc|load)")

UNPAIRED = "it does not end on every path through the block of code in which it begins"
SPECIALISED = "Triton is splitting this kernel into partitions itself, and cannot keep scopes whole"
UNPIPELINED = "Triton would optimise the loop differently with it"


@dataclass
class Traced:
    binary: bytes
    assembly: str
    messages: list[str]  # for the user, about what could not be kept


def compile_traced(kernel: Any, is_chosen: bool) -> Traced:
    """`is_chosen` adds a span for each block, and Proton's scopes."""
    compiler = Compiler(kernel)
    source = Source(compiler.source(with_proton=is_chosen and PROTON in sys.modules))
    parts = partitions_of(compiler.untraced)
    unnamed = max(map(len, parts)) if parts and not source.roles else 0

    numbers = Numbers(
        sites=[register_site(**site._asdict()) for site in source.sites],
        roles=[register_role(role) for role in source.roles],
        unnamed_roles=[register_role(f"partition {at}") for at in range(unnamed)],
        block=register_site("block"),
        partition=register_site("partition"),
    )

    # Triton derives its own keys from other text, so it never finds these files.
    shim = _digest(Path(compiler.shim))
    key = repr((_own_digest(), shim, kernel.hash, source.text, numbers, is_chosen))
    cache = get_cache_manager(hashlib.sha256(key.encode()).hexdigest())

    files = cache.get_group("gputap") or {}
    if len(files) == len(_FILES) and not knobs.compilation.always_compile:
        binary, assembly, messages = (Path(files[name]).read_bytes() for name in _FILES)
        return Traced(binary, assembly.decode(), json.loads(messages))

    traced = _build(compiler, source, numbers, is_chosen)
    contents = traced.binary, traced.assembly.encode(), json.dumps(traced.messages).encode()
    files = {name: cache.put(data, name) for name, data in zip(_FILES, contents, strict=True)}
    cache.put_group("gputap", files)
    return traced


@functools.cache
def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def _own_digest() -> list[str]:
    return [_digest(file) for file in sorted(Path(__file__).parent.glob("*.py"))]


def _build(compiler: Compiler, source: Source, numbers: Numbers, is_chosen: bool) -> Traced:
    text, refused = _optimise_with_anchors(compiler, source)
    module, placement = place(text)
    refused |= placement.refused

    if not is_chosen and len(refused) < len(source.sites):
        numbers.block = numbers.partition = None
    name = compiler.metadata["name"]
    Instrumenter(module, name, numbers, compiler.is_amd).run(placement)

    reasons = [(source.sites[index], reason) for index, reason in sorted(refused.items())]
    reasons += [(site, UNPAIRED) for site in source.unpaired]
    messages = [f"the scope {site} of {name} is not traced: {reason}." for site, reason in reasons]

    assembly = compiler.lower(str(module))
    if compiler.serialises_wgmma(assembly) and not compiler.serialises_wgmma(compiler.asm["ptx"]):
        messages.append(
            f"tracing slows {name}, since ptxas now waits for each wgmma before it starts the "
            "next. Move the scopes out of the innermost loop."
        )
    return Traced(compiler.assemble(assembly), assembly, messages)


def _optimise_with_anchors(compiler: Compiler, source: Source) -> tuple[str, dict[int, str]]:
    """Returns the IR with as many scopes as leave the pipeline as it is, and those left out."""
    indexes = range(len(source.sites))
    untraced = compiler.asm["ttgir"]
    if partitions_of(compiler.untraced) and not source.roles:
        return untraced, dict.fromkeys(indexes, SPECIALISED)
    if not source.sites and not source.roles:
        return untraced, {}

    pipeline = _pipeline_of(compiler.untraced)
    text = compiler.optimise(source.anchored(indexes))
    if _pipeline_of(Module(text)) == pipeline:
        return text, {}

    kept: list[int] = []
    text = compiler.optimise(source.anchored(kept)) if source.roles else untraced
    for index in indexes:
        trial = compiler.optimise(source.anchored([*kept, index]))
        if _pipeline_of(Module(trial)) == pipeline:
            text = trial
            kept.append(index)
    return text, {index: UNPIPELINED for index in indexes if index not in kept}


def _pipeline_of(module: Module) -> Counter[tuple[object, ...]]:
    """The operations that make up a pipeline, with their depth in loops and what they wait for."""
    return Counter(
        (
            op.name,
            sum(outer.name == "scf.for" for outer in op.ancestors()),
            *re.findall(r"(?:pendings|num) = (\d+)", op.lines[0]),
        )
        for op in module.walk()
        if _PIPELINE.match(op.name)
    )
