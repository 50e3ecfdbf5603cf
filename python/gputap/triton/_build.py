"""Compiles the traced copy of a kernel. This runs in a process of its own, since Triton's compiler
aborts, or prints to the program's streams, when it is given IR that it does not expect."""

import pickle
import re
import resource
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ._anchors import Source
from ._calls import Instrumenter, Numbers, partitions_of
from ._ir import Module
from ._placement import place
from ._stages import Compiler, Original
from ._support import reason_of

_PIPELINE = re.compile(r"(?!arith|scf|tt\.store)\w+\..*(dot|mma|mfma|async|copy|wait|alloc|load)")
SERIALISED = "wgmma.mma_async instructions are serialized"

UNPAIRED = "it does not end on every path through the block of code in which it begins"
SPECIALISED = "Triton is splitting this kernel into partitions itself, and cannot keep scopes whole"
UNPIPELINED = "Triton would optimise the loop differently with it"


@dataclass
class Request:
    original: Original
    source: Source
    numbers: Numbers
    is_chosen: bool  # by --kernels, which asks for a span for each block


@dataclass
class Traced:
    binary: bytes
    assembly: str
    messages: list[str]  # for the user, about what could not be kept


def main(folder: str) -> None:
    """Answers the request in the folder with a `Traced`, or with the reason why there is none."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answer: Traced | str
    try:
        answer = build(pickle.loads(Path(folder, "request").read_bytes()))
    except Exception as error:
        answer = reason_of(error)
    Path(folder, "answer").write_bytes(pickle.dumps(answer))


def build(request: Request) -> Traced:
    compiler, source, numbers = Compiler(request.original), request.source, request.numbers
    text, refused = _optimise_with_anchors(compiler, source)
    module, placement = place(text)
    refused |= placement.refused

    # A kernel whose scopes have all been refused gets a span for each block in their place.
    if not request.is_chosen and len(refused) < len(source.sites):
        numbers.block = numbers.partition = None
    name = request.original.metadata["name"]
    Instrumenter(module, name, numbers, compiler.is_amd).run(placement)

    reasons = [(source.sites[index], reason) for index, reason in sorted(refused.items())]
    reasons += [(site, UNPAIRED) for site in source.unpaired]
    messages = [f"the scope {site} of {name} is not traced: {reason}." for site, reason in reasons]

    assembly = compiler.lower(str(module))
    binary, log = compiler.assemble(assembly)
    if SERIALISED in log and SERIALISED not in compiler.assemble(request.original.ptx)[1]:
        messages.append(
            f"tracing slows {name}, since ptxas now waits for each wgmma before it starts the "
            "next. Move the scopes out of the innermost loop."
        )
    return Traced(binary, assembly, messages)


def _optimise_with_anchors(compiler: Compiler, source: Source) -> tuple[str, dict[int, str]]:
    """Returns the IR with as many scopes as leave the pipeline as it is, and those left out."""
    indexes = range(len(source.sites))
    untraced = compiler.original.ttgir
    original = Module(untraced)
    if partitions_of(original) and not source.roles:
        return untraced, dict.fromkeys(indexes, SPECIALISED)
    if not source.sites and not source.roles:
        return untraced, {}

    pipeline = _pipeline_of(original)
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
