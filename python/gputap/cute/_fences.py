"""Keeps tracing from serialising a Hopper kernel's `wgmma` instructions.

A kernel may leave out a `wgmma.fence` and rely on ptxas to add it. After one of the shim's branches
ptxas cannot, and makes every `wgmma` wait for the one before. So this adds that fence instead.
"""

from cutlass._mlir import ir
from cutlass.cute.nvgpu import warpgroup

from ._kernel import find

FENCE = "nvvm.wgmma.fence.aligned"
WGMMA = "nvvm.wgmma.mma_async"
MULTIPLIES = {"cute.gemm", "cute.mma_atom_call", WGMMA}
LOOPS = {"scf.for", "scf.while"}


def add_fences(kernel: ir.Operation) -> None:
    """Puts a fence wherever a `wgmma` follows a call of the shim with none between."""
    multiplies = _with_parents([each for each in find(kernel, MULTIPLIES) if _is_wgmma(each)])
    if not multiplies:
        return
    calls = _with_parents([each for each in find(kernel, {"func.call"}) if _is_ours(each)])
    fences = _with_parents(find(kernel, {FENCE}))

    def visit(block: ir.Block, is_due: bool) -> bool:
        """Returns whether a fence is due at the end of the block."""
        for operation in [each.operation for each in block.operations]:
            is_plain = operation not in calls and operation not in fences
            if operation.name == FENCE:
                is_due = False
            elif (
                operation in multiplies and is_plain and operation.name in {*MULTIPLIES, "scf.for"}
            ):
                if is_due:
                    with ir.InsertionPoint(operation):
                        warpgroup.fence()
                is_due = False
            elif operation in multiplies:
                on_entry = is_due or (operation.name in LOOPS and operation in calls)
                ends = [visit(inner, on_entry) for region in operation.regions for inner in region]
                is_due = is_due or any(ends)
            elif operation in calls:
                is_due = True
        return is_due

    visit(kernel.regions[0].blocks[0], False)


def _is_wgmma(operation: ir.Operation) -> bool:
    return operation.name == WGMMA or "sm90.mma" in str(operation.operands[0].type)


def _is_ours(call: ir.Operation) -> bool:
    return str(call.attributes["callee"].value).startswith("gputap_")


def _with_parents(operations: list[ir.Operation]) -> set[ir.Operation]:
    found = set()
    for operation in operations:
        while operation is not None and operation not in found:
            found.add(operation)
            operation = operation.parent
    return found
