"""Checks that each scope's anchors still enclose its work, and nothing else, after optimisation.

The optimiser keeps the order of the anchors, but moves other operations across them. Here anchors
are moved back around their scopes' work where that can be done. Where it cannot, the scope is given
up, since its spans would time something other than what its name says.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ._anchors import anchor_of, read_optimised, tag_of
from ._ir import Module, Op, Region

# What takes time. Moves within an SM's own memories are left out, since the compiler adds them,
# and gives them the location of whichever neighbour it likes.
_HEAVY = re.compile(r"(?!.*(local_(load|store)|tmem_))\w+\..*(load|store|copy|atomic|dot|mma|mfma)")
_ARITHMETIC = re.compile(r"math\.|arith\.(add|sub|mul|div)f|tt\.(reduce|scan)$|tt\.extern_el")
_WAIT = re.compile(r"wait|barrier$")

MIXED = "Triton has mixed its work with other work"
PIPELINED = (
    "Triton has moved some of its work out of it, as it does with what a pipelined loop starts "
    "early. Leave the loop's loads out of the scope, or put it around the loop's whole body"
)
NOT_INLINED = "it is in a function that is not inlined"


@dataclass
class FlatLoop:
    """A nest that `flatten=True` has made one loop. A scope that held the inner loop now begins
    some iterations early, so it is timed from the end of the previous turn of the outer loop."""

    first: Op  # the first turn starts before this
    turn_ends: list[Region] = field(default_factory=list)


@dataclass
class Placement:
    refused: dict[int, str] = field(default_factory=dict)  # the reason, for each site's index
    fills_loop: set[int] = field(
        default_factory=set
    )  # scopes that hold a whole pipelined loop body
    flat_loops: list[FlatLoop] = field(default_factory=list)
    flat_ends: dict[Op, FlatLoop] = field(default_factory=dict)  # anchors whose begin was removed


class _Refusal(Exception):
    def __init__(self, index: int, reason: str) -> None:
        self.index, self.reason = index, reason


def place(text: str) -> tuple[Module, Placement]:
    """Returns the optimised kernel with only those anchors left that can be trusted."""
    refused: dict[int, str] = {}
    while True:
        module = read_optimised(text)
        for op in module.walk():
            if (anchor := anchor_of(op)) and anchor.kind != "role" and anchor.number in refused:
                op.replace_with()
        try:
            return module, _Placer(module, Placement(refused)).run()
        except _Refusal as refusal:
            refused[refusal.index] = refusal.reason


def _edge(op: Op) -> tuple[str, int] | None:
    anchor = anchor_of(op)
    return (anchor.kind, anchor.number) if anchor and anchor.kind != "role" else None


def _is_wait(op: Op) -> bool:
    return bool(_WAIT.search(op.name))


def _is_heavy(op: Op) -> bool:
    return bool(_HEAVY.match(op.name)) and not _is_wait(op) and not anchor_of(op)


def _is_work(op: Op) -> bool:
    return _is_heavy(op) or (bool(_ARITHMETIC.match(op.name)) and "tensor<" in op.lines[-1])


def pairs_in(region: Region) -> Iterator[tuple[int, Op | None, Op | None]]:
    """Each site's index, with a begin and its end. One is None if it is not in this region."""
    begun: dict[int, list[Op]] = {}
    for op in list(region.ops):
        if edge := _edge(op):
            stack = begun.setdefault(edge[1], [])
            if edge[0] == "begin":
                stack.append(op)
            else:
                yield edge[1], stack.pop() if stack else None, op
    for index, stack in begun.items():
        for op in stack:
            yield index, op, None


class _Placer:
    def __init__(self, module: Module, placement: Placement) -> None:
        self.module = module
        self.placement = placement
        self.loops: dict[Op, FlatLoop] = {}

    def run(self) -> Placement:
        kernel = self.module.kernel
        anchors = {op: edge for op in self.module.walk() if (edge := _edge(op))}
        for op, (_, index) in anchors.items():
            if kernel not in op.ancestors():
                raise _Refusal(index, NOT_INLINED)

        regions = list(dict.fromkeys(op.region for op in anchors if op.region))
        self._unflatten(regions)
        for region in regions:
            self._fit(region)
        for index in sorted({index for _, index in anchors.values()} - self.placement.fills_loop):
            self._check_nothing_escaped(index, regions)

        self.placement.flat_loops = list(self.loops.values())
        return self.placement

    def _is_of(self, op: Op, index: int) -> bool:
        return tag_of(index) in self.module.names(op)

    def _has_own(self, outer: Op, index: int) -> bool:
        return any((_is_work(o) or _is_wait(o)) and self._is_of(o, index) for o in outer.walk())

    def _has_other_work(self, outer: Op, index: int) -> bool:
        return any(_is_work(op) and not self._is_of(op, index) for op in outer.walk())

    def _unflatten(self, regions: list[Region]) -> None:
        """Finds the scopes whose begins and ends are now in different branches of one loop."""
        pairs = [pair for region in regions for pair in pairs_in(region)]
        lone_begins = [(index, begin) for index, begin, end in pairs if begin and not end]
        latest: dict[int, FlatLoop] = {}

        for index, end in ((index, end) for index, begin, end in pairs if end and not begin):
            branch = end.region.owner if end.region else None
            if not end.region or not branch or branch.name != "scf.if":
                raise _Refusal(index, MIXED)

            loop = next(branch.ancestors())
            if loop.name == "scf.for":
                if any(self._has_other_work(op, index) for op in branch.siblings if op != branch):
                    raise _Refusal(index, MIXED)
                latest[index] = self.loops.setdefault(loop, FlatLoop(_start_of_pipeline(loop)))
                latest[index].turn_ends.append(end.region)
            elif index not in latest:  # else it is the last turn, which the pipeliner has peeled
                raise _Refusal(index, MIXED)
            self.placement.flat_ends[end] = latest[index]

        for index, begin in lone_begins:
            if index not in latest:
                raise _Refusal(index, MIXED)
            begin.replace_with()
        self.placement.fills_loop.update(latest)

    def _fit(self, region: Region) -> None:
        """Gives each anchor the allowed place nearest to its own, and keeps their order. A place is
        the number of the region's other operations that come before it."""
        others: list[Op] = []
        places: dict[Op, int] = {}
        for op in region.ops:
            if _edge(op):
                places[op] = len(others)
            else:
                others.append(op)

        pairs = [(index, begin, end) for index, begin, end in pairs_in(region) if end]
        allowed: dict[Op, range] = {}
        for index, begin, end in pairs:
            bounds = self._allowed_places(index, begin, end, others, places)
            allowed[end] = bounds[1]
            if begin:
                allowed[begin] = bounds[0]

        for op, at in places.items():
            block = _places_in_block(op, at, others)
            allowed[op] = range(
                max(allowed[op].start, block.start), min(allowed[op].stop, block.stop)
            )

        anchors = list(places)
        latest = list(itertools.accumulate((allowed[op].stop - 1 for op in anchors[::-1]), min))
        earliest = 0
        for op, last in zip(anchors, latest[::-1], strict=True):
            earliest = max(earliest, allowed[op].start)
            if earliest > last:
                raise self._refusal(next(index for index, *pair in pairs if op in pair), region)
            earliest = places[op] = min(max(places[op], earliest), last)

        order = {op: (at, 1) for at, op in enumerate(others)} | {a: (places[a], 0) for a in anchors}
        region.ops.sort(key=order.__getitem__)

        for index, begin, end in pairs:
            inside = others[places[begin] if begin else 0 : places[end]]
            if any(self._has_other_work(op, index) for op in inside):
                raise self._refusal(index, region)

    def _refusal(self, index: int, region: Region) -> _Refusal:
        return _Refusal(index, PIPELINED if self._is_prefetched(index, region) else MIXED)

    def _allowed_places(
        self, index: int, begin: Op | None, end: Op, others: list[Op], places: dict[Op, int]
    ) -> tuple[range, range]:
        # The scope may be here more than once, if it was unrolled, peeled or inlined twice.
        def is_copy(op: Op) -> bool:
            return op not in (begin, end) and _edge(op) in (("begin", index), ("end", index))

        copies = [(places[op],) * 2 for op in places if is_copy(op)]
        copies += [(at, at + 1) for at, op in enumerate(others) if any(map(is_copy, op.walk()))]
        start = max((after for _, after in copies if begin and after <= places[begin]), default=0)
        stop = min((before for before, _ in copies if before >= places[end]), default=len(others))

        window = range(start, stop)
        own = [at for at in window if self._has_own(others[at], index)]
        foreign = [at for at in window if self._has_other_work(others[at], index)]
        waits = [at for at in window if _is_wait(others[at]) and at not in own]
        if not own:
            return range(start, stop + 1), range(start, stop + 1)

        if not foreign and not copies and self._is_prefetched(index, end.region):
            self.placement.fills_loop.add(index)
            last = len(others) - (others[-1].name == "scf.yield")
            return range(1), range(last, last + 1)

        first = max((at + 1 for at in foreign + waits if at < own[0]), default=start)
        last = min((at for at in foreign + waits if at > own[-1]), default=stop)
        return range(first, own[0] + 1), range(own[-1] + 1, last + 1)

    def _is_prefetched(self, index: int, region: Region | None) -> bool:
        """Whether the region is a loop's body, and some of the scope's work comes before it."""
        loop = region.owner if region else None
        if not loop or loop.name != "scf.for":
            return False
        before = loop.siblings[: loop.siblings.index(loop)]
        return any(_is_heavy(op) and self._is_of(op, index) for o in before for op in o.walk())

    def _check_nothing_escaped(self, index: int, regions: list[Region]) -> None:
        enclosed = {
            op
            for region in regions
            for found, begin, end in pairs_in(region)
            if found == index and begin and end
            for outer in region.ops[region.ops.index(begin) : region.ops.index(end)]
            for op in outer.walk()
        }
        work = [op for op in self.module.kernel.walk() if _is_work(op) and self._is_of(op, index)]
        if any(_is_heavy(op) and op not in enclosed for op in work):
            raise _Refusal(index, PIPELINED)
        if work and enclosed.isdisjoint(work):
            raise _Refusal(index, MIXED)


def _start_of_pipeline(loop: Op) -> Op:
    """The pipeliner copies the first iterations' begins to before the loop, with their loads."""
    first = loop
    for op in reversed(loop.siblings[: loop.siblings.index(loop)]):
        if op.name == "scf.for" or _edge(op):
            break
        if any(begin and not end for part in op.regions for _, begin, end in pairs_in(part)):
            first = op
    return first


def _places_in_block(op: Op, place: int, others: list[Op]) -> range:
    """An anchor stays between its block's label and its last operation, and after its mask."""
    anchor = anchor_of(op)
    mask = anchor.mask.split("#")[0] if anchor and anchor.mask else None
    floors = [at + 1 for at, o in enumerate(others[:place]) if o.is_label or mask in o.results]
    ceilings = [at - 1 for at, other in enumerate(others) if at > place and other.is_label]
    return range(max(floors, default=0), min(ceilings, default=len(others)) + 1)
