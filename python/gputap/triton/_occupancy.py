"""How many of a kernel's blocks fit on an SM."""

# An SM, like a CU of AMD's CDNA, has four schedulers. Each has 512 registers for each thread of a
# warp, and gives them out in eights.
SCHEDULERS = 4
SCHEDULER_REGISTERS = 512
MOST_BLOCKS = 32
MOST_WARPS = {"cuda": 64, "hip": 32}


def blocks_that_fit(backend: str, registers: int, warps: int) -> int:
    """On one SM, if its shared memory is enough."""
    allocated = -(-max(registers, 1) // 8) * 8
    fitting_warps = min(SCHEDULER_REGISTERS // allocated * SCHEDULERS, MOST_WARPS[backend])
    return min(fitting_warps // warps, MOST_BLOCKS)
