"""The manual's examples are compiled and run, and its links lead somewhere."""

import re
import shlex

from support import LIBRARY, ROOT, Case, named

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAM = ROOT / "tests/docs/manual.c.in"

# A block that starts with this comment quotes a program in examples/, which the build compiles.
EXCERPT = re.compile(r"/\* From (examples/\S+) \*/\n(.+)", re.S)


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(Case):
    def test_the_c_examples_run_with_cpu_lanes_for_a_launch(self):
        for page in PAGES:
            for number, code in enumerate(blocks(page, "c|cpp"), 1):
                if excerpt := EXCERPT.match(code):
                    self.assertIn(excerpt[2], (ROOT / excerpt[1]).read_text())
                    continue

                name = f"{page.stem}_{number}"
                self.assertIn(f'"{name}.inc"', PROGRAM.read_text())
                functions, end, statements = re.sub("<<<.*>>>", "", code).rpartition("\n}\n\n")
                (self.folder / f"{name}_before.inc").write_text(functions + end)
                (self.folder / f"{name}.inc").write_text(statements)

        self.run_program(
            "cc", "-Wall", "-Werror", "-I.", f"-I{ROOT}/include", "-xc", PROGRAM, "-xnone", LIBRARY,
            f"-Wl,-rpath,{LIBRARY.parent}",
        )  # fmt: skip
        done = self.run_program("./a.out", GPUTAP_TRACE="job.gtap", GPUTAP_BACKEND="cpu")
        self.assertRegex(done.stdout, "(?s)mma: 1\nstep: 1\n.")
        self.assertIn("The queue is backing up.", done.stderr)

        report = self.report("job.gtap")
        for name, count in (("load", 10), ("mma", 10), ("load shard", 1), ("step", 1)):
            self.assertEqual(named(report["spans"], name)["count"], count)
        self.assertEqual(named(report["spans"], "k-step")["count"], 12)
        self.assertEqual(named(report["collectives"], "AllReduce")["bytes"], 1024)
        self.assertIn("shard 7 is late", [entry["message"] for entry in report["log"]])

    def test_the_first_trace_needs_no_host_code_and_no_library(self):
        source = ROOT / "examples/workers.c"
        for command in ["cc"], ["gcc", "-fno-pie", "-no-pie"], ["c++", "-std=c++11"]:
            self.run_program(*command, "-Wall", "-Werror", f"-I{ROOT}/include", source, "-pthread")
            self.assertEqual(self.run_program("./a.out").stderr, "")
            done = self.gputap("run", "-o", "job.gtap", "--", "./a.out")
            self.assertRegex(done.stderr, r"worker +load +4,000 .* workers.c:22 ")
            self.assertEqual(named(self.report("job.gtap")["spans"], "mma")["count"], 4000)

    def test_the_configuration_file_is_accepted(self):
        (text,) = blocks(ROOT / "docs/configuration.md", "json")
        (self.folder / "gputap.json").write_text(text)
        self.assertIn(
            "config=gputap.json",
            self.report(self.record(GPUTAP_CONFIG="gputap.json"))["ranks"][0]["settings"],
        )

    def test_the_commands_that_read_a_trace_run(self):
        trace = self.record()
        lines = [
            line for page in PAGES for block in blocks(page, "sh") for line in block.split("\n")
        ]
        commands = [
            shlex.split(line, comments=True)
            for line in lines
            if re.match(r"gputap (export|report) [^[]*$", line)
        ]
        self.assertGreater(len(commands), 10)
        for _, *arguments, _ in commands:
            if not any("parquet" in word for word in arguments):  # package/test_frames.py has it
                self.gputap(*arguments, trace)

    def test_links_lead_to_files_and_headings(self):
        for page in PAGES:
            prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
