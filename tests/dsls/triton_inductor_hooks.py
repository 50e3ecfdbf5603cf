"""gputap.triton's hooks, on modules that are named as Inductor's, and are imported later."""

import importlib
import runpy
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import triton

import gputap.triton
import gputap.triton as gt
from gputap.triton import wait as waiting
from gputap.triton._tuning import is_tuning

MODULES = {
    "codegen/wrapper": "def user_defined_triton_kernel_transitive_closure_source_code(kernel):\n"
    "    return kernel.src",
    "runtime/benchmarking": "class Benchmarker:\n    def benchmark_gpu(self, run): return run()",
}


@triton.jit
def called():
    with waiting("a"), gputap.triton.scope("b"):
        pass


@triton.jit
def kernel():
    with gt.scope("c"):
        called()


class Hooks(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        for name, text in MODULES.items():
            file = cls.folder / f"torch/_inductor/{name}.py"
            file.parent.mkdir(parents=True)
            file.write_text(text)
        (cls.folder / "torch/__init__.py").touch()
        sys.path.insert(0, folder.name)

    def test_the_copy_imports_each_name_by_which_the_kernel_uses_gputap(self):
        wrapper = importlib.import_module("torch._inductor.codegen.wrapper")
        copy = self.folder / "copy_of_kernel.py"
        copy.write_text(wrapper.user_defined_triton_kernel_transitive_closure_source_code(kernel))
        self.assertEqual(
            {name: value for name, value in runpy.run_path(str(copy)).items() if name[0] != "_"},
            {"gputap": gputap, "gt": gt, "waiting": waiting, "kernel": mock.ANY},
        )

    def test_what_it_times_is_untraced(self):
        module = importlib.import_module("torch._inductor.runtime.benchmarking")
        self.assertTrue(module.Benchmarker().benchmark_gpu(is_tuning.get))
        self.assertFalse(is_tuning.get())


if __name__ == "__main__":
    unittest.main()
