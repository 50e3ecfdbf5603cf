"""The DSLs' shim as it is built and installed. The DSLs' own tests run its code."""

import shutil
import sys
import unittest

from support import BUILD, ROOT, Case, install

SHIMS = list(BUILD.glob("lib*/gputap/shim-*.bc"))
FIND = "import sys; from gputap import _shim; print(_shim.path(sys.argv[1]))"


@unittest.skipUnless(SHIMS, "the shim was not built")
class Shim(Case):
    @classmethod
    def setUpClass(cls):
        prefix = install(cls)
        cls.site = prefix.parent
        cls.prefix = prefix.rename(
            shutil.copytree(ROOT / "python/gputap", cls.site / "gputap") / "prefix"
        )
        if not (cls.prefix / "lib").exists():
            (cls.prefix / "lib").symlink_to("lib64")

    def python(self, *arguments, **options):
        return self.run_program(sys.executable, "-Bc", *arguments, PYTHONPATH=self.site, **options)

    def test_an_installation_has_bitcode_for_each_target(self):
        for target, triple in ("cuda", b"nvptx64"), ("gfx90a", b"amdgcn"), ("gfx950", b"amdgcn"):
            with open(self.python(FIND, target).stdout.strip(), "rb") as file:
                bitcode = file.read()
            self.assertTrue(bitcode.startswith(b"BC\xc0\xde"))
            self.assertIn(triple, bitcode)

    def test_a_shim_that_is_not_there_is_explained(self):
        self.assertIn("no shim for gfx803", self.python(FIND, "gfx803", status=1).stderr)

        shim = self.prefix / "lib/gputap/shim-cuda.bc"
        self.addCleanup(shim.rename(self.site / "aside").rename, shim)
        self.assertIn("built without clang", self.python(FIND, "cuda", status=1).stderr)

    def test_a_long_name_is_cut_between_characters(self):
        program = (
            "import struct; from gputap import _shim\n"
            "print(struct.pack('<8q', *_shim.name_words('a' + 'é' * 40)).rstrip(b'\\0').decode())"
        )
        self.assertEqual(self.python(program, PYTHONUTF8="1").stdout, "a" + "é" * 29 + "\n")
