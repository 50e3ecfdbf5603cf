"""The Python package over the build tree, and the data frame libraries of `./dev toolchains`."""

import importlib.util
import os
import sys
import unittest

from support import BUILD, VENV

FOLDERS = [
    str(BUILD / "python"),
    str(VENV / "lib/python{}.{}/site-packages".format(*sys.version_info)),
]
PYTHONPATH = os.pathsep.join(FOLDERS)

sys.path += FOLDERS
gputap = importlib.import_module("gputap")


def needs(*modules):
    missing = [module for module in modules if not importlib.util.find_spec(module)]
    return unittest.skipIf(missing, f"there is no {' or '.join(missing)}: see ./dev toolchains")
