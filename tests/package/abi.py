"""The facts that a compiled program relies on, read from the headers through a compiler's DWARF.

As a program (`./dev abi`), it adds the new ones to abi.txt, and writes the linker's symbol list.
"""

import hashlib
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIST = ROOT / "tests/package/abi.txt"
SYMBOLS = ROOT / "host/gputap.map"

HOST_HEADER = "gputap/gputap.h"

# What a kernel shares with the library. It may change, but only together with its version.
LAYOUT_HEADER = "gputap/device/layout.h"

# A struct that is only pointed to may grow at its end, unless the pointer is to an array of it.
IN_ARRAYS = {"gt_pair"}

# What only other macros use, and the fields that belong to a layout.
NOT_PROMISED = {
    "GT_JOIN",
    "GT_SCOPE_NAME",
    "gt_device.directory",
    "gt_device.lanes",
    "gt_device.window_bytes",
}


@dataclass
class Entry:
    tag: str
    attributes: dict = field(default_factory=dict)
    children: list = field(default_factory=list)
    type: "Entry | None" = None

    @property
    def name(self):
        return self.attributes.get("name", "").rpartition(": ")[2]

    def number(self, attribute):
        return int(self.attributes[attribute], 0)


def run(*command, source=None):
    return subprocess.check_output(command, input=source, text=True)


def read_entries(source, include):
    with tempfile.NamedTemporaryFile() as compiled:
        flags = ["-gdwarf-4", "-fno-eliminate-unused-debug-types", f"-I{include}"]
        run("cc", *flags, "-c", "-xc", "-", "-o", compiled.name, source=source)
        listing = run("readelf", "--debug-dump=info", compiled.name)

    entries, parents = {}, []
    for line in listing.splitlines():
        if start := re.match(r" <(\d+)><(\w+)>:.*\(DW_TAG_(\w+)\)", line):
            entry = entries[f"<0x{start[2]}>"] = Entry(start[3])
            parents[int(start[1]) :] = [entry]
            if len(parents) > 1:
                parents[-2].children.append(entry)
        elif attribute := re.match(r" +<\w+> +DW_AT_(\w+) *: (.*)", line):
            entry.attributes[attribute[1]] = attribute[2].strip()

    for entry in entries.values():
        entry.type = entries.get(entry.attributes.get("type"))
    return list(entries.values())


def spell(entry):
    """A type, with each qualifier after what it qualifies."""
    if entry is None:
        return "void"
    if entry.tag == "pointer_type":
        return f"{spell(entry.type)} *"
    if entry.tag in ("const_type", "volatile_type"):
        return f"{spell(entry.type)} {entry.tag.removesuffix('_type')}"
    if entry.tag == "array_type":
        counts = (
            size.number("count") if "count" in size.attributes else size.number("upper_bound") + 1
            for size in entry.children
        )
        return spell(entry.type) + "".join(f"[{count}]" for count in counts)
    if entry.tag == "subroutine_type":
        parameters = (spell(each.type) if each.type else "..." for each in entry.children)
        return f"{spell(entry.type)} ({', '.join(parameters)})"
    return entry.name


def held_by_value(entries):
    """The names of the structs that are passed, returned or embedded whole."""
    for entry in entries:
        if entry.tag in ("member", "formal_parameter", "subroutine_type"):
            held = entry.type
            while held and held.tag in ("typedef", "array_type", "const_type"):
                held = held.type
            if held and held.tag == "structure_type":
                yield held.name


def type_facts(entries, frozen):
    for entry in entries:
        if entry.tag == "enumerator" and entry.name.startswith(("GT_", "value_GT_")):
            yield f"constant {entry.name.removeprefix('value_')} {entry.number('const_value')}"
        elif entry.tag == "variable" and entry.name.startswith("address_"):
            yield f"function {entry.name.removeprefix('address_')} {spell(entry.type.type)}"
        elif entry.tag == "typedef" and entry.name.startswith("gt_"):
            if entry.type.tag == "subroutine_type":
                yield f"callback {entry.name} {spell(entry.type)}"
        elif entry.tag == "structure_type" and entry.name.startswith("gt_"):
            if entry.name in frozen:
                yield f"size {entry.name} {entry.number('byte_size')}"
            for member in entry.children:
                if member.tag == "member" and not re.search("reserved|padding", member.name):
                    offset = member.number("data_member_location")
                    yield f"field {entry.name}.{member.name} {offset} {spell(member.type)}"


def macro_facts(text):
    for name, parameters in re.findall(r"^#define (GT_\w+|gt_lane_\w+)\((.*?)\)", text, re.M):
        yield f"macro {name} ({re.sub('[a-z_]+', '_', parameters)})"


def declared_functions(text):
    return sorted(set(re.findall(r"^GT_API [^(;]*?(gt_\w+)\(", text, re.MULTILINE)))


def read_all(paths):
    return "".join(path.read_text() for path in paths)


def compiled_facts(include, header, functions=(), frozen=()):
    source = f"#include <{header}>\n"
    macros = run("cc", f"-I{include}", "-dM", "-E", "-xc", "-", source=source)
    numbers = re.findall(r"^#define (GT_\w+) (?=.*\d)(?:GT_\w+|\d\w*|[-+*<>|(). ])+$", macros, re.M)

    source += "".join(f"enum {{ value_{name} = (long long){name} }};\n" for name in numbers)
    source += "".join(f"__typeof__({name}) *address_{name};\n" for name in functions)
    entries = read_entries(source, include)
    return set(type_facts(entries, {*held_by_value(entries), *frozen}))


def facts_of(include):
    """Of the headers in that folder, one fact a line."""
    public = read_all([*include.glob("gputap/*.h"), *include.glob("gputap/host/*.h")])
    facts = compiled_facts(include, HOST_HEADER, declared_functions(public), IN_ARRAYS)
    return {fact for fact in {*facts, *macro_facts(public)} if fact.split()[1] not in NOT_PROMISED}


def layout_of(include):
    """The layout's version, and a digest of its constants and structs."""
    structs = re.findall(r"^struct (\w+) {", (include / LAYOUT_HEADER).read_text(), re.M)
    facts = "\n".join(sorted(compiled_facts(include, LAYOUT_HEADER, frozen=structs)))
    version = re.search(r"GT_LAYOUT_VERSION (\d+)", facts)[1]
    return int(version), hashlib.sha256(facts.encode()).hexdigest()[:16]


def listed():
    """Each fact, with the release that brought it."""
    releases, release = {}, None
    for line in LIST.read_text().splitlines():
        if line.startswith("["):
            release = line.strip("[]")
        elif line and not line.startswith("#"):
            releases[line] = release
    return releases


def symbol_versions(releases):
    """Each exported name, with its version. The private ones are for gputap's own plugins."""
    private = declared_functions(read_all(ROOT.glob("host/runtime/*.h")))
    return {
        **{fact.split()[1]: name for fact, name in releases.items() if fact.startswith("function")},
        **dict.fromkeys(private, "GPUTAP_PRIVATE"),
    }


def grouped(versions):
    return {
        version: sorted((key for key in versions if versions[key] == version), key=reading_order)
        for version in dict.fromkeys(versions.values())
    }


def reading_order(fact):
    """A struct's fields go by their offsets."""
    words = fact.split()
    if words[0] == "field":
        return ["field", words[1].partition(".")[0], words[2].zfill(9)]
    return words


def write_list(releases):
    text = "# What programs built against each release rely on. `./dev abi` adds to it.\n"
    text += "# A line that has been released is never changed or removed.\n"
    for release, facts in grouped(releases).items():
        text += f"\n[{release}]\n" + "".join(f"{fact}\n" for fact in facts)
    LIST.write_text(text)


def write_symbols(versions):
    text = "/* What libgputap exports. `./dev abi` writes this from tests/package/abi.txt. */\n"
    for version, names in grouped(versions).items():
        text += f"\n{version} {{\n    global:\n" + "".join(f"        {name};\n" for name in names)
        text += "    local:\n        *;\n};\n" if version == "GPUTAP_PRIVATE" else "};\n"
    SYMBOLS.write_text(text)


def main(arguments):
    if arguments not in ([], ["--unreleased"]):
        sys.exit("usage: ./dev abi [--unreleased]")

    project = re.search(r"project\(gputap VERSION (\d+\.\d+)", read_all([ROOT / "CMakeLists.txt"]))
    current = f"GPUTAP_{project[1]}"
    facts, releases = facts_of(ROOT / "include"), listed()

    lost = sorted(releases.keys() - facts)
    if refused := [fact for fact in lost if not arguments or releases[fact] != current]:
        sys.exit(
            "The headers no longer have these, which programs may rely on. --unreleased drops\n"
            f"those of {current}, and no earlier release's.\n  " + "\n  ".join(refused)
        )

    for fact in lost:
        print("-", fact)
        del releases[fact]
    for fact in sorted(facts - releases.keys()):
        print("+", fact)
        releases[fact] = current

    write_list(releases)
    write_symbols(symbol_versions(releases))


if __name__ == "__main__":
    main(sys.argv[1:])
