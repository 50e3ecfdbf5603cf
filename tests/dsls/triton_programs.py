"""Runs whole programs with Triton: shared by the tests and by `./dev gpu-check`."""

import os
import re
import sys

from support import BUILD, GPUTAP, ROOT, Case

HERE = ROOT / "tests/dsls"
UNEDITED = HERE / "triton_unedited.py"


def line_of(text, ending):
    return next(at for at, line in enumerate(text.splitlines(), 1) if ending in line)


class Programs(Case):
    TRITON = None  # a folder with the Triton to run on the stand-in, or None for this machine's GPU

    def python(self, *arguments, traced=None, first_folders=(), **variables):
        """`traced` has the options for `gputap run`."""
        folders = [*first_folders, BUILD / "python"]
        if self.TRITON:
            folders += [self.TRITON, HERE / "triton_stand_in"]
            variables["LD_LIBRARY_PATH"] = BUILD / "tests/stand_in/dsl"
            variables["PYTHONPYCACHEPREFIX"] = BUILD / "pycache"  # that Triton has no bytecode
        else:
            variables["PYTHONDONTWRITEBYTECODE"] = "1"
        folders += filter(None, [os.environ.get("PYTHONPATH")])

        run = [] if traced is None else [GPUTAP, "run", "-q", "-o", "job.gtap", *traced, "--"]
        return self.run_program(
            *run,
            sys.executable,
            *arguments,
            PYTHONPATH=":".join(map(str, folders)),
            TRITON_CACHE_DIR=self.folder / "cache",
            TRITON_DEFAULT_FP_FUSION="1",  # Triton 3.9 warns unless it is set
            **variables,
        )

    def said(self, done):
        """A machine may have no CUPTI to load, which is no concern here."""
        return [line for line in done.stderr.splitlines() if "CUPTI" not in line]

    def spans(self):
        report = self.report("job.gtap")
        (self.folder / "job.gtap").unlink()
        self.assertEqual([report["loss"][kind] for kind in ("dropped", "invalid")], [0, 0])
        return {
            (row["kernel"], row["name"]): (row["count"], row.get("file"), row.get("line"))
            for row in report["spans"]
            if row["kind"] == "device"
        }

    def cache(self):
        files = (self.folder / "cache").glob("*/*")
        return {file: file.read_bytes() for file in files if file.is_file()}


class Launching:
    """What holds on a GPU too."""

    def test_scopes_give_exact_spans(self):
        self.python(HERE / "triton_cases.py")

    def test_the_readmes_first_example_is_traced_even_from_the_cache_of_a_copy(self):
        text = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / "README.md").read_text())
        language, code = next(block for block in text if block[0] != "sh")
        self.assertEqual(language, "python")
        self.assertLessEqual(len(re.findall(r"(?m)^.*\bgt\b.*$", code)), 5)

        code += "print(round(sum(y.flatten().tolist())))\n"
        for name in "first.py", "copy é.py":
            (self.folder / name).write_text(code)
        self.assertEqual(self.python("first.py").stdout, "512\n")
        self.assertFalse((self.folder / "job.gtap").exists())

        done = self.python("copy é.py", traced=[])
        self.assertEqual((done.stdout, self.said(done)), ("512\n", []))
        self.assertEqual(
            self.spans(),
            {
                ("softmax", name): (512, str(self.folder / "copy é.py"), line_of(code, f'"{name}"'))
                for name in ("load", "normalise", "store")
            },
        )

    def test_unedited_kernels_are_traced_and_a_later_run_from_the_same_cache_is_not(self):
        file, text = str(UNEDITED), UNEDITED.read_text()
        expected = {
            ("scoped_sum", "block"): (6, None, None),
            ("scoped_sum", "add"): (30, file, line_of(text, "  # add")),
            ("scoped_sum", "write"): (6, file, line_of(text, "  # write")),
            ("triton_poi_fused", "block"): (2, None, None),
        }

        caches = []
        for _ in "compiled", "from the cache":
            done = self.python(UNEDITED, traced=["--kernels", "*_sum,triton_*"])
            self.assertEqual((done.stdout, self.said(done)), ("True\n", []))
            self.assertEqual(self.spans(), expected)
            caches.append(self.cache())

        # With only Triton's own files left, an untraced run compiles nothing, so it used those.
        tritons = {file: data for file, data in caches[0].items() if "gputap" not in file.name}
        self.assertEqual(sum(file.suffix == ".binary" for file in caches[1]), 2)
        self.assertEqual(sum(file.suffix == ".ptx" for file in tritons), 3)
        self.assertEqual([file for file, data in tritons.items() if b"globaltimer" in data], [])
        for file in caches[1].keys() - tritons.keys():
            file.unlink()
        self.assertEqual(self.python(UNEDITED).stdout, "True\n")
        self.assertEqual(self.cache(), tritons)


class OnThisGpu(Launching, Programs):
    """For `./dev gpu-check`, which rehearses with TEST_TRITON."""

    TRITON = os.environ.get("TEST_TRITON")


class WithTorchCompile(Programs):
    """For `./dev gpu-check`. The stand-in for PyTorch has no compiler."""

    def test_a_users_kernel_and_a_generated_one_are_traced(self):
        program = HERE / "triton_under_torch_compile.py", "cuda"
        cache = {"TORCHINDUCTOR_CACHE_DIR": self.folder / "inductor"}
        self.assertEqual(self.python(*program, traced=["--kernels", "*"], **cache).stdout, "True\n")

        counts = {key: count for key, (count, *_) in self.spans().items()}
        self.assertEqual([n for (_, name), n in counts.items() if name == "double"], [12])
        self.assertIn(("triton_poi", "block"), {(kernel[:10], name) for kernel, name in counts})
        self.assertEqual(self.python(*program, **cache).stdout, "True\n")
