"""What a kernel's registers cost: how many of its blocks fit on an SM, and what ptxas gives up."""

import re
import subprocess
import tempfile
from pathlib import Path

from ._support import Untraceable

# An SM, like a CU of AMD's CDNA, has four schedulers. Each has 512 registers for each thread of a
# warp, and gives them out in eights.
SCHEDULERS = 4
SCHEDULER_REGISTERS = 512
MOST_WARPS = {"cuda": 64, "hip": 32}


def blocks_that_fit(backend: str, registers: int, warps: int) -> int:
    """On one SM, if its shared memory is enough."""
    allocated = -(-max(registers, 1) // 8) * 8
    return min(SCHEDULER_REGISTERS // allocated * SCHEDULERS, MOST_WARPS[backend]) // warps


def ptxas_log(ptx: str, capability: int) -> str:
    """Triton throws the log away, and prints all the PTX on stdout if ptxas refuses it."""
    from triton.backends.nvidia.compiler import get_ptxas

    (architecture,) = re.findall(r"(?m)^\.target (\w+)", ptx)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx, encoding="utf-8")
        command = [get_ptxas(capability).path, "-v", f"-arch={architecture}", "kernel.ptx"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Untraceable(f"ptxas refuses its traced copy: {done.stderr.partition(chr(10))[0]}")
    return done.stderr
