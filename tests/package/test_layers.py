"""Includes point downward only, and sources and sinks do not know each other."""

import re
import unittest

from support import ROOT

LEVELS = {
    "base": 0,
    "event": 1,
    "analysis": 2,
    "backend": 2,
    "source": 3,
    "format": 3,
    "monitor": 3,
    "runtime": 4,
    "cli": 6,
    "mpi": 5,
    "plugin": 5,
    "preload": 5,
}


def is_allowed(layer, included):
    if (layer, included) == ("monitor", "format"):  # it writes its notes as JSON
        return True
    if (layer, included) in (("source", "analysis"), ("format", "backend")):
        return False
    return layer == included or LEVELS[included] < LEVELS[layer]


class Layers(unittest.TestCase):
    def test_every_include_is_allowed(self):
        includes = [
            (path.parent.name if path.parent.name in LEVELS else "mpi", included, path)
            for path in [*ROOT.glob("host/*/*.[ch]"), *ROOT.glob("mpi/**/*.[ch]")]
            for included in re.findall(r'#include "([^/"]+)/', path.read_text())
        ]
        self.assertGreater(len(includes), 100)
        self.assertEqual([each for each in includes if not is_allowed(*each[:2])], [])
