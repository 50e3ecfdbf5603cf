#!/usr/bin/env python3
"""Counts the SASS instructions that a span adds to a loop, on the path taken when there is room.

The kernels are those of span_cost.cu. The count is of every instruction that a warp issues in one
turn of the loop, predicated or not, less those of the untraced loop.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = "MUFU.EX2"
FORBIDDEN = re.compile(r"MEMBAR|FENCE|ERRBAR|CCTL|ATOM|RED\b|LD[GSL]?\b|STL|BAR\b")


@dataclass(frozen=True)
class Variant:
    kernel: str
    macros: str
    stores: int
    limit: int | None


VARIANTS = (
    Variant("closed_span", "GT_NOW + GT_SPAN", stores=1, limit=16),
    Variant("begin_end", "GT_BEGIN + GT_END", stores=2, limit=22),
    Variant("value_span", "GT_NOW + GT_SPAN_VALUE", stores=2, limit=None),
)


@dataclass(frozen=True)
class Instruction:
    text: str
    opcode: str
    predicated: bool
    target: str | None


@dataclass
class Kernel:
    code: list[Instruction]
    labels: dict[str, int]


def parse(listing: str) -> dict[str, Kernel]:
    kernels: dict[str, Kernel] = {}
    kernel = Kernel([], {})
    for line in listing.splitlines():
        if section := re.match(r"\.text\.(\w+):", line):
            kernel = kernels[section[1]] = Kernel([], {})
        elif label := re.match(r"(\.L\w+):", line):
            kernel.labels[label[1]] = len(kernel.code)
        elif found := re.match(r"\s*/\*[0-9a-f]+\*/\s+((@\S+\s+)?([\w.]+).*?)\s*;", line):
            target = re.search(r"`\((\.L\w+)\)", found[1])
            kernel.code.append(
                Instruction(found[1], found[3], bool(found[2]), target[1] if target else None)
            )
    return kernels


def successors(kernel: Kernel, index: int) -> list[int]:
    instruction = kernel.code[index]
    falls_through = [index + 1] if index + 1 < len(kernel.code) else []
    if instruction.opcode.startswith("BRA") and instruction.target:
        conditional = instruction.predicated or re.search(r"P\d", instruction.text)
        return [kernel.labels[instruction.target]] + (falls_through if conditional else [])
    if instruction.opcode.startswith(("EXIT", "RET")) and not instruction.predicated:
        return []
    return falls_through


def is_record_store(instruction: Instruction) -> bool:
    return instruction.opcode.startswith("STG") and ".128" in instruction.opcode


def hot_path(kernel: Kernel, stores: int) -> list[Instruction]:
    """The shortest way round the loop that writes `stores` records."""
    starts = [index for index, found in enumerate(kernel.code) if found.opcode == WORK]
    if len(starts) != 1:
        sys.exit(f"expected one {WORK} in the kernel, found {len(starts)}")

    paths = [(starts, 0)]
    seen = set()
    for path, written in paths:
        for index in successors(kernel, path[-1]):
            if index == starts[0] and written == stores:
                return [kernel.code[step] for step in path]
            state = (index, written + is_record_store(kernel.code[index]))
            if index != starts[0] and state[1] <= stores and state not in seen:
                seen.add(state)
                paths.append(([*path, index], state[1]))
    sys.exit(f"no way round the loop writes {stores} records")


def disassemble(nvcc: str, nvdisasm: str, arch: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "span_cost.cubin"
        include = HERE.parent / "include"
        source = HERE / "span_cost.cu"
        subprocess.run(
            [nvcc, f"-arch={arch}", "-cubin", "-I", include, source, "-o", cubin], check=True
        )
        return subprocess.check_output([nvdisasm, "--print-code", cubin], text=True)


def faults_of(variant: Variant, path: list[Instruction], added: int, arch: str) -> list[str]:
    faults = [f"has {step.text}" for step in path if FORBIDDEN.match(step.opcode)]
    if sum("GLOBALTIMER" in step.text for step in path) != 2:
        faults.append("does not read the timer twice")
    if arch == "sm_90" and variant.limit is not None and added > variant.limit:
        faults.append(f"is over its limit of {variant.limit}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--nvdisasm", default="nvdisasm")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--show", action="store_true", help="print the instructions counted")
    options = parser.parse_args()

    kernels = parse(disassemble(options.nvcc, options.nvdisasm, options.arch))
    untraced = len(hot_path(kernels["untraced"], stores=0))
    print(f"Instructions added on {options.arch} (the untraced loop has {untraced})")

    failed = False
    for variant in VARIANTS:
        path = hot_path(kernels[variant.kernel], variant.stores)
        added = len(path) - untraced
        faults = faults_of(variant, path, added, options.arch)
        failed = failed or bool(faults)
        print(f"  {variant.macros:24}{added:3}  {'; '.join(faults) or 'no fence, atomic or load'}")
        if options.show:
            print("".join(f"      {step.text}\n" for step in path))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
