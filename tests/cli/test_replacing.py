"""Which files an output may replace: only one of its own kind, and a trace only if it was named."""

import itertools

from support import JOB, Case, named
from support.timelines import span, write_trace

OUTPUTS = {
    "chrome": ("export", "-o"),
    "perfetto": ("export", "--format", "perfetto", "-o"),
    "prometheus": ("export", "--format", "prometheus", "-o"),
    "sqlite": ("export", "--format", "sqlite", "-o"),
    "html": ("report", "--html"),
}


class Replacing(Case):
    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_an_output_replaces_only_its_own_kind(self):
        self.record(trace="in.gtap")
        self.record(trace="other.gtap")
        write_trace(self.folder / "pytorch.json", [span("a", 0, 1)])
        (self.folder / "page.html").write_text("<!doctype html>\n<title>Mine</title>\n")
        (self.folder / "link").symlink_to("other.gtap")
        for kind, words in OUTPUTS.items():
            (self.folder / kind).touch()
            for name in (
                (kind, kind) if kind == "sqlite" else (kind, kind, f"{kind}.gz", f"{kind}.gz")
            ):
                self.gputap(*words, name, "in.gtap")

        before = self.contents()
        others = ("other.gtap", "link", "pytorch.json", "page.html", *OUTPUTS)
        for kind, name in itertools.product(OUTPUTS, others):
            if kind != name:
                done = self.gputap(*OUTPUTS[kind], name, "in.gtap", status=2)
                self.assertRegex(done.stderr, f"^gputap: {name} is .*, so it is not replaced")
        self.assertEqual(self.contents(), before)

    def test_the_settings_spare_a_file_of_another_kind(self):
        for name in ("train.py", "notes.txt"):
            (self.folder / name).write_text("mine\n")
        done = self.run_program(JOB, "once", GPUTAP_TRACE="train.py", GPUTAP_METRICS="notes.txt")

        for name in ("train.py", "notes.txt"):
            self.assertEqual((self.folder / name).read_text(), "mine\n")
            self.assertIn(name, done.stderr)
        (trace,) = self.folder.glob("train.py.*.gtap")
        self.assertEqual(named(self.report(trace)["spans"], "tick")["count"], 1000)

    def test_a_trace_is_replaced_only_if_it_was_named_and_the_rerun_was_asked_for(self):
        cases = (
            ("named/job.gtap", {}, 0),
            ("percent/100%%.gtap", {}, 0),
            ("pattern/%r.gtap", {}, 1),
            ("requeued/job.gtap", {"SLURM_RESTART_COUNT": "1"}, 1),
            ("restarted/job.gtap", {"TORCHELASTIC_RESTART_COUNT": "2"}, 1),
        )
        for pattern, variables, kept in cases:
            folder = self.folder / pattern.split("/")[0]
            self.record(trace=pattern)
            (path,) = folder.iterdir()
            first = path.read_bytes()
            self.record(trace=pattern, **variables)

            self.assertNotEqual(path.read_bytes(), first)
            earlier = [path.read_bytes() for path in folder.glob("gputap-earlier/*")]
            self.assertEqual(earlier, [first] * kept, pattern)
