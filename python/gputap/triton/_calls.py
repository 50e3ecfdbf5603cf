"""Gives each block and partition of an optimised kernel a lane, and makes its anchors records."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from .. import _shim
from ._anchors import anchor_of
from ._ir import Module, Op, Region
from ._pins import pin_results
from ._placement import Placement, pairs_in


@dataclass
class Numbers:
    """What the host calls each site and role, by their indexes in the kernel's source."""

    sites: Sequence[int]
    roles: Sequence[int]
    unnamed_roles: Sequence[int]  # of the default partition, then of the others
    block: int | None  # the site of a span for each block, if one is wanted
    partition: int | None  # and for each partition but the default one


def partitions_of(module: Module) -> list[list[tuple[Region, int]]]:
    """For each warp-specialised part, its partitions and their warps, the default one first."""
    default_warps = module.attribute("ttg.num-warps")
    return [
        [
            (region, int(found[1]) if found[1] else default_warps)
            for line, region in zip(op.lines, op.regions, strict=True)
            if (found := re.match(r"default|partition.* num_warps\((\d+)\)", line))
        ]
        for op in module.kernel.walk()
        if op.name == "ttg.warp_specialize"
    ]


class Instrumenter:
    def __init__(self, module: Module, kernel_name: str, numbers: Numbers, is_amd: bool) -> None:
        self.module = module
        self.kernel_name = kernel_name
        self.numbers = numbers
        self.is_amd = is_amd
        self.values = (f"%gputap_{number}" for number in itertools.count())
        self.lanes: dict[Region, str] = {}

    def run(self, placement: Placement) -> None:
        for region in dict.fromkeys(op.region for op in self.module.kernel.walk()):
            for index, begin, end in pairs_in(region) if region else ():
                if begin and end and index not in placement.fills_loop:
                    pin_results(begin, end, self.is_amd, self.values)

        self._open_lanes()

        starts = {}
        for loop in placement.flat_loops:
            start = starts[id(loop)] = next(self.values)
            loop.first.insert_before(*self._call("lane", 0, result=start))
            loop.first.insert_before(*self._call("set_start", start))
            for region in dict.fromkeys(loop.turn_ends):
                at = len(region.ops) - (region.ops[-1].name == "scf.yield")
                region.insert(at, *self._call("set_start", start))

        for op in self.module.walk():
            if not (anchor := anchor_of(op)):
                continue
            if anchor.kind == "role":
                op.replace_with()
                continue

            arguments = self._lane_of(op), self.numbers.sites[anchor.number]
            if op in placement.flat_ends:
                lines = self._call("span_from", *arguments, starts[id(placement.flat_ends[op])])
            else:
                lines = self._call(anchor.kind, *arguments)
            op.replace_with(*([f"scf.if {anchor.mask} {{", *lines, "}"] if anchor.mask else lines))

    def _call(self, function: str, *arguments: str | int, result: str | None = None) -> list[str]:
        """A call of the shim. A number is an i32, and a value is an i64."""
        lines, operands = [], []
        for argument in arguments:
            operands.append(argument if isinstance(argument, str) else next(self.values))
            if isinstance(argument, int):
                lines.append(f"{operands[-1]} = arith.constant {argument} : i32")

        types = ", ".join("i64" if isinstance(argument, str) else "i32" for argument in arguments)
        return [
            *lines,
            f"{result or next(self.values)} = tt.extern_elementwise {', '.join(operands)} "
            f'{{libname = "", libpath = "", pure = false, symbol = "gputap_{function}"}} '
            f": ({types}) -> {'i64' if result else 'i32'}",
        ]

    def _lane_of(self, op: Op) -> str:
        return next(self.lanes[o.region] for o in (op, *op.ancestors()) if o.region in self.lanes)

    def _open_lanes(self) -> None:
        """The default partition runs on the block's first warps, and so keeps the block's lane."""
        parts = partitions_of(self.module)
        warps = self.module.attribute("ttg.num-warps")
        role = self._role_of(parts[0][0][0], 0) if parts else None
        self._open_lane(self.module.kernel.regions[0], warps, role, self.numbers.block)

        for partitions in parts:
            region = partitions[0][0]
            if len(parts) > 1:
                role = self._role_of(region, 0)
                region.insert(0, *self._call("role", self._lane_of(region.ops[0]), role))
            for at, (region, warps) in enumerate(partitions[1:], 1):
                self._open_lane(region, warps, self._role_of(region, at), self.numbers.partition)

    def _role_of(self, region: Region, at: int) -> int:
        roles = [a.number for a in map(anchor_of, region.ops) if a and a.kind == "role"]
        return self.numbers.roles[roles[0]] if roles else self.numbers.unnamed_roles[at]

    def _open_lane(self, region: Region, warps: int, role: int | None, site: int | None) -> None:
        lane = self.lanes[region] = next(self.values)
        threads = warps * self.module.attribute("ttg.threads-per-warp")
        name = {next(self.values): word for word in _shim.name_words(self.kernel_name)}

        region.insert(
            0,
            *(f"{value} = arith.constant {word} : i64" for value, word in name.items()),
            *self._call("lane", 0, result=lane),
            *self._call("open_bound", lane, threads, *name),
            *(self._call("role", lane, role) if role is not None else ()),
            *(self._call("begin", lane, site) if site is not None else ()),
        )
        for op in list(region.ops):
            if op.name in ("tt.return", "ttg.warp_return"):
                op.insert_before(*(self._call("end", lane, site) if site is not None else ()))
                op.insert_before(*self._call("close", lane))
