"""Turns scopes' markers into anchors, which hold their places while Triton optimises the kernel.

An anchor is a scalar store. Every pass knows what to do with a store, and the pipeliner gives it a
mask where it might run once too often. A call would stop some passes, and abort in others. What it
stands for is a name in its location, since a pass that rebuilds a store drops its attributes.
"""

import itertools
import re
from collections.abc import Collection
from typing import NamedTuple

from .._sites import Site
from ._ir import Module, Op, Region
from ._scopes import read_marker

# Nothing is ever stored there: a kernel that still has this number at the end is not launched.
ADDRESS = 0x67707574617000

_ANCHOR = re.compile(r"tt\.store %[^,]+, %[^, ]+(?:, (%\S+))? \{.*gputap\.(\w+) = (\d+)")
_serial = itertools.count()


class Anchor(NamedTuple):
    kind: str  # "begin", "end" or "role"
    number: int  # the index of the site or the role
    mask: str | None


def anchor_of(op: Op) -> Anchor | None:
    found = _ANCHOR.match(op.lines[0])
    return Anchor(found[2], int(found[3]), found[1]) if found else None


def tag_of(index: int) -> str:
    return f"gputap.{index}"


class Source:
    """A kernel's IR as the front end wrote it, with the sites and roles that it has."""

    def __init__(self, text: str) -> None:
        self.text = text
        module = Module(text)
        scopes, self.unpaired = _pair_markers(module)
        self.sites = list(dict.fromkeys(site for site, _, _ in scopes if site not in self.unpaired))
        self.roles = list(dict.fromkeys(role for role, _ in _partitions(module)))

    def anchored(self, wanted: Collection[int]) -> str:
        """The IR with anchors for the roles, and for the sites that have these indexes."""
        module = Module(self.text)
        scopes = [
            (self.sites.index(site), begin, end)
            for site, begin, end in _pair_markers(module)[0]
            if site in self.sites and self.sites.index(site) in wanted
        ]

        for role, call in _partitions(module):
            _anchor_before(module, call, "role", self.roles.index(role))

        for _, begin, end in scopes:
            if begin.location:
                end.relocate(begin.location)

        for index, begin, end in scopes:
            ops = begin.siblings
            for outer in ops[ops.index(begin) + 1 : ops.index(end)]:
                for op in outer.walk():
                    if op.name:
                        module.add_name(op, tag_of(index))

        for index, begin, end in scopes:
            for kind, marker in ("begin", begin), ("end", end):
                _anchor_before(module, marker, kind, index)
                marker.replace_with()
        return str(module)


def _anchor_before(module: Module, op: Op, kind: str, index: int) -> None:
    value = f"%gputap_{next(_serial)}"
    op.insert_before(
        f"{value}_a = arith.constant {ADDRESS} : i64",
        f"{value}_p = tt.int_to_ptr {value}_a : i64 -> !tt.ptr<i64>",
        f"tt.store {value}_p, {value}_a : !tt.ptr<i64>",
    )
    module.add_name(op.siblings[op.siblings.index(op) - 1], f"gputap.{kind} = {index}")


def read_optimised(text: str) -> Module:
    """Copies each anchor's name to an attribute, for `anchor_of`."""
    module = Module(text)
    for op in module.walk():
        for name in module.names(op) if op.name == "tt.store" else ():
            if re.fullmatch(r"gputap\.\w+ = \d+", name):
                op.lines[0] = op.lines[0].replace(" : ", f" {{{name}}} : ", 1)
    return module


def _pair_markers(module: Module) -> tuple[list[tuple[Site, Op, Op]], list[Site]]:
    """Returns each scope's site and markers, and the sites of Proton's that end elsewhere."""
    scopes: list[tuple[Site, Op, Op]] = []
    unpaired: list[Site] = []
    begun: dict[Region | None, list[tuple[Site, Op]]] = {}

    for op in module.walk():
        stack = begun.setdefault(op.region, [])
        if op.name == "tt.return":
            unpaired += (site for site, _ in stack)
        elif marker := read_marker(op.lines[0]):
            begins, site = marker
            if begins:
                stack.append((site, op))
            elif same := [entry for entry in stack if entry[0].name == site.name]:
                stack.remove(same[-1])
                scopes.append((*same[-1], op))

    unpaired += (site for stack in begun.values() for site, _ in stack)
    return scopes, list(dict.fromkeys(unpaired))


def _partitions(module: Module) -> list[tuple[str, Op]]:
    """Each of Gluon's partitions is one call, and its role is the name of the function."""
    return [
        (re.findall(r'@"?(?:[\w<>]+\.)*(\w+?)__', call.lines[0])[0], call)
        for op in module.walk()
        if op.name == "ttg.warp_specialize"
        for region in op.regions
        for call in region.ops
        if call.name == "tt.call"
    ]
