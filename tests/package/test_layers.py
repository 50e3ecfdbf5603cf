"""Each folder under host/ is a component. Includes point downward only, and never in a circle."""

import graphlib
import re
import unittest
from collections import Counter, defaultdict
from pathlib import PurePath

from support import ROOT

MOST_FILES = 40

# A component may include those of a lower level, and others under its own top folder.
LEVELS = {
    "base": 0,
    "event": 1,
    "backend": 2,
    "analysis": 2,
    "system": 3,
    "gtap": 3,
    "source": 4,
    "report": 4,
    "export": 5,
    "import": 6,
    "monitor": 6,
    "job": 7,
    "runtime": 8,
    "plugin": 9,
    "preload": 9,
    "mpi": 10,
    "cli": 10,
}

# The sorted spool lies under every timeline, the HTML report's included.
LOWER_THAN_ITS_FOLDER = {"export/spool": 3}

SINKS = {"analysis", "gtap", "report", "export", "monitor"}
DEVICE_FREE = {"analysis", "gtap", "report", "export", "import", "job"}

# Sources write through these two, and otherwise know nothing of each other.
SHARED_BY_SOURCES = {"source", "source/thread", "source/gpu"}


def top(component):
    return component.split("/")[0]


def level(component):
    return LOWER_THAN_ITS_FOLDER.get(component, LEVELS[top(component)])


def is_allowed(component, included):
    if top(component) == top(included):
        is_one_source = top(component) == "source" and component != "source"
        return not is_one_source or included in {component, *SHARED_BY_SOURCES}
    if top(component) == "source" and top(included) in SINKS:
        return False
    if top(included) == "source" and top(component) in SINKS | DEVICE_FREE:
        return False
    if top(included) == "backend" and top(component) in DEVICE_FREE:
        return False
    return level(included) < level(component)


def includes():
    """Each include of one of the project's private headers, as (component, included, file)."""
    files = [
        (str(path.parent.relative_to(ROOT / "host")), path) for path in ROOT.glob("host/**/*.[ch]")
    ]
    files += [("mpi", path) for path in ROOT.glob("mpi/**/*.[ch]")]
    return [
        (component, str(PurePath(header).parent), str(path.relative_to(ROOT)))
        for component, path in files
        for header in re.findall(r'#include "(.*)"', path.read_text())
        if (ROOT / "host" / header).exists()
    ]


def files_in_each_folder():
    paths = [path for path in ROOT.glob("host/*/**/*") if path.is_file()]
    return Counter(str(path.parent.relative_to(ROOT / "host")) for path in paths)


class Layers(unittest.TestCase):
    maxDiff = None

    def test_every_include_is_allowed(self):
        found = includes()
        self.assertIn("source/lane", {component for component, _, _ in found})
        self.assertEqual([each for each in found if not is_allowed(*each[:2])], [])

    def test_the_rules_refuse_what_they_should(self):
        for component, included in (
            ("base/json", "event"),
            ("source/cupti", "source/hip"),
            ("source/lane", "analysis/statistics"),
            ("monitor/health", "source/lane"),
            ("report/html", "backend"),
        ):
            self.assertFalse(is_allowed(component, included), (component, included))

    def test_no_components_include_each_other_in_a_circle(self):
        graph = defaultdict(set)
        for component, included, _ in includes():
            graph[component] |= {included} - {component}
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            self.fail("each of these is included by the next: " + ", ".join(error.args[1]))

    def test_private_headers_are_included_by_their_whole_path(self):
        bare = [
            (str(path), header)
            for path in ROOT.glob("host/**/*.[ch]")
            for header in re.findall(r'#include "(.*)"', path.read_text())
            if (path.parent / header).exists()
        ]
        self.assertEqual(bare, [])

    def test_no_folder_is_crowded(self):
        self.assertEqual({k: n for k, n in files_in_each_folder().items() if n > MOST_FILES}, {})

    def test_the_architecture_page_shows_the_folders_that_there_are(self):
        page = (ROOT / "docs/architecture.md").read_text()
        shown = set(re.findall(r"^\| `host/([\w/]+)/`", page, re.M))
        self.assertEqual(shown, set(files_in_each_folder()))
