"""gputap.triton and `gputap run --kernels`, with the newest Triton that gputap knows."""

import json
import re
import sys

from dsls import triton_programs
from dsls.triton_programs import HERE, UNEDITED, Launching
from support import GPUTAP, NEWEST_TRITON, ROOT, needs_triton


@needs_triton
class Newest(Launching, triton_programs.Programs):
    TRITON = NEWEST_TRITON

    def test_the_compiled_code(self):
        self.python(HERE / "triton_compiled.py")

    def test_a_pattern_that_matches_nothing_is_reported(self):
        done = self.python(UNEDITED, traced=["--kernels", "sum"])
        self.assertEqual(
            (done.stdout, self.said(done)),
            (
                "True\n",
                [
                    "gputap: --kernels sum matched none of the Triton kernels: other, scoped_sum, "
                    "triton_poi_fused."
                ],
            ),
        )

    def test_an_unknown_triton_is_named_once_and_its_kernels_are_untouched(self):
        later = self.folder / "later/triton"
        later.mkdir(parents=True)
        for entry in (NEWEST_TRITON / "triton").iterdir():
            if entry.name != "__init__.py":
                (later / entry.name).symlink_to(entry)
        text = (NEWEST_TRITON / "triton/__init__.py").read_text()
        (later / "__init__.py").write_text(
            re.sub("__version__ = .*", "__version__ = '3.60.0'", text)
        )

        program = UNEDITED.read_text().replace("pl.scope", "gt.scope")
        child = "import os, sys; os.system(sys.executable + ' -c \"import triton\"')"
        (self.folder / "edited.py").write_text(f"import gputap.triton as gt\n{program}\n{child}")
        done = self.python("edited.py", traced=["--kernels", "*"], first_folders=[later.parent])
        self.assertEqual(done.stdout, "True\n")
        (message,) = self.said(done)
        self.assertRegex(message, "^gputap: Triton 3.60.0 is not one that this gputap knows")
        self.assertEqual([file for file, data in self.cache().items() if b'"gputap.' in data], [])

    def test_inductors_copy_of_a_kernel_has_its_imports_and_its_tuners_are_untraced(self):
        self.python(HERE / "triton_inductor_hooks.py")

    def test_the_benchmark_is_rehearsed(self):
        self.python(ROOT / "tests/gpu/triton_times.py", "--smoke", "--json", "figures.json")
        figures = json.loads((self.folder / "figures.json").read_text())["figures"]
        self.assertLessEqual(
            {"softmax, untraced", "softmax, gputap", "softmax, Proton"},
            {figure["name"] for figure in figures},
        )


class Starting(triton_programs.Programs):
    """What --kernels does to a Python before it imports Triton."""

    def test_the_programs_own_sitecustomize_runs_and_nothing_else_is_imported(self):
        (self.folder / "own").mkdir()
        (self.folder / "own/sitecustomize.py").write_text("ran = True")
        code = (
            "import sys; print(sys.modules['sitecustomize'].ran, 'gputap' in sys.modules, sys.path)"
        )
        plain, traced = (
            self.python("-c", code, traced=options, first_folders=[self.folder / "own"])
            for options in (None, ["--kernels", "*"])
        )
        self.assertRegex(plain.stdout, "^True False")
        self.assertEqual((traced.stdout, traced.stderr), (plain.stdout, ""))

    def test_inductor_leaves_launches_to_triton_only_if_its_kernels_may_match(self):
        code = "import os; print(os.environ.get('TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER'))"
        for pattern, value in ("*fused*", "0"), ("a,triton_red_*", "0"), ("attn*", "None"):
            done = self.python("-c", code, traced=["--kernels", pattern])
            self.assertEqual(done.stdout, f"{value}\n", pattern)

    def test_a_python_without_the_package_says_so_and_runs(self):
        (self.folder / "triton.py").write_text("print('imported')")
        command = (
            GPUTAP,
            "run",
            "-q",
            "--kernels",
            "*",
            "--",
            sys.executable,
            "-Bc",
            "import triton",
        )
        done = self.run_program(*command, PYTHONPATH="")
        self.assertEqual(done.stdout, "imported\n")
        self.assertRegex(done.stderr, r"\Agputap: --kernels needs gputap's Python package .*\n\Z")

    def test_the_manual_quotes_kernels_that_are_tested(self):
        quoted = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/triton.md").read_text())
        tested = (HERE / "triton_compiled.py").read_text()
        self.assertEqual([code in tested for code in quoted], [True, True])

    def test_bad_patterns_are_refused(self):
        for options, message in (
            (["--kernels", ","], "--kernels is empty"),
            (["--kernels=a", "--kernels=b"], "--kernels is given twice"),
        ):
            self.assertIn(message, self.gputap("run", *options, "--", "true", status=2).stderr)
