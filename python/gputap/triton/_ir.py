"""Triton's IR as a tree of its printed lines, since Triton's Python API cannot edit a module."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_NAME = re.compile(r'(?:%[^=]* = )?"?([\w.]+)')
_LOCATION = re.compile(r" loc\((#\w+)\)$")
_ALIAS = re.compile(r"(#\w+) = loc\((.*)\)")
_GOES_ON = re.compile(r"[})]|default \{|partition\d+\(")
_STRING_OR_ALIAS = re.compile(r'"(?:[^"\\]|\\.)*":?|#\w+')  # a file's name has a colon after it


@dataclass(eq=False)
class Op:
    """An operation, or a block's label. `regions[i]` is printed after `lines[i]`."""

    lines: list[str]
    regions: list["Region"] = field(default_factory=list)
    region: "Region | None" = None  # that holds it

    @functools.cached_property
    def name(self) -> str:
        found = _NAME.match(self.lines[0])
        return found[1] if found else ""

    @property
    def is_label(self) -> bool:
        return self.lines[0].startswith("^")

    @property
    def results(self) -> list[str]:
        first = self.lines[0]
        return re.findall(r"%[^\s,:]+", first.partition(" = ")[0]) if first[0] == "%" else []

    @property
    def location(self) -> str | None:
        found = _LOCATION.search(self.lines[-1])
        return found[1] if found else None

    def relocate(self, alias: str) -> None:
        self.lines[-1] = _LOCATION.sub("", self.lines[-1]) + f" loc({alias})"

    def walk(self) -> Iterator["Op"]:
        yield self
        for region in self.regions:
            yield from region.walk()

    def ancestors(self) -> Iterator["Op"]:
        op = self
        while op.region and op.region.owner:
            op = op.region.owner
            yield op

    @property
    def siblings(self) -> list["Op"]:
        assert self.region
        return self.region.ops

    def insert_before(self, *lines: str) -> None:
        assert self.region
        self.region.insert(self.siblings.index(self), *lines, location=self.location)

    def replace_with(self, *lines: str) -> None:
        self.insert_before(*lines)
        self.siblings.remove(self)

    def printed(self) -> Iterator[str]:
        for line, region in zip(self.lines, self.regions, strict=False):
            yield line
            for op in region.ops:
                yield from op.printed()
        yield from self.lines[len(self.regions) :]


@dataclass(eq=False)
class Region:
    """The operations of all its blocks, in the order in which they are printed."""

    owner: Op | None
    ops: list[Op] = field(default_factory=list)

    def walk(self) -> Iterator[Op]:
        for op in list(self.ops):
            yield from op.walk()

    def insert(self, at: int, *lines: str, location: str | None = None) -> None:
        """Each line is an operation, unless it opens a region. One with no location of its own or
        of its region's would get that of the temporary file that it is parsed from."""
        location = location or (self.owner.location if self.owner else None)
        ops = self.ops[at:at] = [Op([line], region=self) for line in lines]
        for op in ops:
            if location and not op.lines[0].endswith("{"):
                op.relocate(location)


class Module:
    def __init__(self, text: str) -> None:
        self.top = Region(None)
        aliases = filter(None, map(_ALIAS.match, text.split("\n")))
        self._aliases = {found[1]: found[2] for found in aliases}
        self._names: dict[str, frozenset[str]] = {}

        open_regions = [self.top]  # one for each level of indentation
        for indented in filter(None, text.split("\n")):
            line = indented.lstrip(" ")
            depth = (len(indented) - len(line)) // 2 + line.startswith("^")
            region = open_regions[min(depth, len(open_regions) - 1)]
            del open_regions[depth + 1 :]

            if _GOES_ON.match(line):
                op = region.ops[-1]
                op.lines.append(line)
            else:
                op = Op([line], region=region)
                region.ops.append(op)
            op.regions.append(Region(op))
            open_regions.append(op.regions[-1])

    def __str__(self) -> str:
        return "\n".join(line for op in self.top.ops for line in op.printed()) + "\n"

    def walk(self) -> Iterator[Op]:
        return self.top.walk()

    @property
    def kernel(self) -> Op:
        (kernel,) = (op for op in self.walk() if op.lines[0].startswith("tt.func public "))
        return kernel

    def attribute(self, name: str) -> int:
        (module,) = (op for op in self.top.ops if op.name == "module")
        return int(re.findall(rf'"{name}" = (\d+)', module.lines[0])[0])

    def add_name(self, op: Op, name: str) -> None:
        """Wraps the operation's location in a name, which what is made from it inherits."""
        alias = f"#gputap{len(self._aliases)}"
        self._aliases[alias] = f'"{name}"({op.location or "unknown"})'
        self.top.insert(len(self.top.ops), f"{alias} = loc({self._aliases[alias]})")
        op.relocate(alias)

    def names(self, op: Op) -> frozenset[str]:
        """The names in the operation's location, and in those of the calls that it came from."""
        return self._names_in(op.location or "")

    def _names_in(self, alias: str) -> frozenset[str]:
        if alias not in self._names:
            parts = _STRING_OR_ALIAS.findall(self._aliases.get(alias, ""))
            own = frozenset(part[1:-1] for part in parts if part.endswith('"'))
            self._names[alias] = own.union(*(self._names_in(p) for p in parts if p[0] == "#"))
        return self._names[alias]
