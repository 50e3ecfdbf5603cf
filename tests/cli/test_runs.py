"""A folder that holds several runs, or a run and copies of it."""

import gzip
import json
import os
import shutil
import subprocess

from support import BUILD, GPUTAP, JOB, Case, gtap
from support.timelines import span

ENDING_JOB = BUILD / "tests/ending_job"
SECOND = 10**9


class Recorded(Case):
    def launch(self, name, ranks, trace="t/rank-%r.gtap", **variables):
        """One rank after another, which gives the least to go by."""
        for rank in range(ranks):
            path = trace.replace("N", str(rank))
            self.run_program(ENDING_JOB, name, GPUTAP_TRACE=path, RANK=str(rank), **variables)

    def start_job(self, **variables):
        """Returns once it is recording."""
        job = subprocess.Popen(
            [JOB, "for-ever"], cwd=self.folder, env=os.environ | variables, stdout=subprocess.PIPE
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.kill)
        job.stdout.readline()
        return job

    def counts(self, *inputs):
        return {row["name"]: row["count"] for row in self.report(*inputs)["spans"]}

    def test_every_command_reads_the_latest_run_and_tells_of_the_others(self):
        self.launch("four", 4)
        self.launch("two", 2)
        self.assertEqual(self.counts("t"), {"two": 200})
        self.assertEqual(self.counts("t/@1"), {"four": 400})
        self.assertEqual(self.counts("t@all"), {"four": 400, "two": 200})

        notice = r"t holds 2 runs\. This is the latest \(2 traces from .*name t@1 \(4 traces"
        for words in (["report"], ["doctor"], ["export", "-o", "-"], ["top"]):
            done = self.gputap(*words, "t")
            self.assertRegex(done.stdout if words == ["top"] else done.stderr, notice)
            self.assertNotIn("four", done.stdout)
        self.assertIn("4 ended", self.gputap("top", "t@1").stdout)
        self.assertIn("in common", self.gputap("diff", "t@1", "t@2", status=2).stderr)

        for choice in ("0", "3", "last"):
            self.assertIn("t holds 2 runs", self.gputap("report", f"t@{choice}", status=2).stderr)
        named = self.gputap("report", *self.folder.glob("t/*.gtap"))
        self.assertIn("the files named are of 2 runs", named.stderr)

    def test_what_is_left_of_a_run_whose_files_were_replaced_is_another_run(self):
        self.launch("four", 4, "t/N.gtap")
        self.launch("two", 2, "t/N.gtap")
        self.assertEqual(self.counts("t"), {"two": 200})
        self.launch("three", 3, "t/N.gtap")
        self.assertEqual(self.counts("t"), {"three": 300})

    def test_a_ranks_helpers_are_of_its_run(self):
        self.launch("earlier", 1)
        job = self.start_job(GPUTAP_TRACE="t/rank-%r.gtap")
        for _ in range(2):
            self.launch("helper", 1)
        job.kill()
        job.wait()

        counts = self.counts("t")
        self.assertEqual((counts.keys() - {"tick"}, counts["helper"]), ({"helper"}, 200))
        self.assertEqual(len(self.report("t")["ranks"]), 3)

    def test_exports_and_copies_are_not_counted_again(self):
        self.launch("two", 2)
        for name in ("t/job.json", "t/job.json", "t/job.json.gz"):
            self.gputap("export", "-o", name, "t")
        trace = self.folder / "t/rank-1.gtap"
        trace.with_suffix(".gtap.gz").write_bytes(gzip.compress(trace.read_bytes()))

        self.assertEqual(self.counts("t"), {"two": 200})
        said = self.gputap("report", "t").stderr
        self.assertIn("t/job.json is an export, and is left out", said)
        self.assertIn("t/rank-1.gtap.gz is a copy", said)

        for path in self.folder.glob("t/*.gtap*"):
            path.unlink()
        self.assertEqual(self.counts("t"), {"two": 200})

    def test_top_turns_to_a_run_that_begins_while_it_watches(self):
        self.start_job(GPUTAP_TRACE="t/%p.gtap", GPUTAP_RUN="first")
        words = [GPUTAP, "top", "-n", "0", "--interval", "0.02", "t"]
        with subprocess.Popen(words, cwd=self.folder, stdout=subprocess.PIPE, text=True) as top:
            self.assertIn("1 running", top.stdout.readline())
            self.launch("second", 1, "t/%p.gtap", GPUTAP_RUN="second")
            last = top.communicate(timeout=20)[0].split("gputap top: ")[-1]
        self.assertRegex(last, r"(?s)^1 ended.*t holds 2 runs.*second")
        self.assertNotIn("tick", last)


def trace(rank, began, ended, run=None, launcher=0, ranks=0, reruns=0, job=0, has_start=True):
    """Its times are in seconds."""
    process = gtap.fields(gtap.signed(rank), 2, gtap.signed(SECOND), 0, "host", "job", job)
    start = gtap.item(gtap.START, gtap.signed((1 + began) * SECOND), ranks, reruns, launcher)
    first = gtap.item(gtap.PROCESS, process, f"enable=on run={run}" if run else 0)
    alive = [gtap.item(gtap.PROCESS, process, 0, gtap.signed(at * SECOND)) for at in (began, ended)]
    chunks = (first + start * has_start, alive[0], alive[1] + gtap.item(gtap.END))
    return gtap.header() + b"".join(map(gtap.chunk, chunks))


class Launchers(Case):
    def check(self, *runs):
        """Each run is a list of traces. The files' names and times give nothing away."""
        shutil.rmtree(self.folder / "t", ignore_errors=True)
        (self.folder / "t").mkdir()
        names = [[f"t/{hash(content)}.gtap" for content in run] for run in runs]
        for name, content in sorted(zip(sum(names, []), sum(runs, []), strict=True)):
            (self.folder / name).write_bytes(content)

        for number, expected in enumerate(names, 1):
            ranks = self.report("t" if number == len(runs) else f"t@{number}")["ranks"]
            self.assertCountEqual([rank["file"] for rank in ranks], expected)

    def test_each_host_has_its_own_gputap_run(self):
        def run(at):
            ids = {"launcher": "torchrun none 29500", "ranks": 4}
            return [trace(rank, at + rank, at + 9, f"{at}.{rank // 2}", **ids) for rank in range(4)]

        self.check(run(10), run(20))

    def test_a_larger_rerun_with_no_ids_starts_its_new_ranks_first(self):
        self.check(
            [trace(0, 10, 19), trace(1, 11, 19)],
            [trace(rank, 23 - rank, 30) for rank in range(4)],
        )

    def test_two_jobs_at_once(self):
        self.check(
            [trace(0, 10, 30, launcher="a"), trace(1, 13, 30, launcher="a")],
            [trace(1, 11, 30, launcher="b"), trace(0, 12, 30, launcher="b")],
        )

    def test_one_job_in_several_steps_with_a_rank_that_died_early(self):
        self.check(
            [trace(0, 10, 9000, launcher="a"), trace(1, 11, 12, launcher="b"), trace(2, 5000, 9000)]
        )

    def test_a_commands_programs_are_one_run_however_far_apart(self):
        self.check([trace(0, 10, 11, "a"), trace(0, 9000, 9001, "a")], [trace(0, 20, 21, "b")])

    def test_other_ranks_at_another_time(self):
        self.check([trace(1, 10, 11)], [trace(0, 9000, 9001)])
        self.check([trace(3, 10, 11, ranks=4)], [trace(0, 12, 13, ranks=2)])
        self.check([trace(3, 10, 11, launcher="a")], [trace(0, 12, 13, launcher="b")])

    def test_traces_that_do_not_say_how_they_were_started(self):
        self.check(
            [trace(rank, 10 + rank, 20, f"a{rank}", job="1", has_start=False) for rank in (2, 3)],
            [trace(rank, 30 + rank, 40, f"b{rank}", job="2", has_start=False) for rank in (0, 1)],
        )


class Imported(Case):
    def test_pytorchs_workers_of_two_runs_with_two_cycles_each(self):
        for run, name in enumerate(("first", "second")):
            for rank, cycle in ((0, 0), (1, 0), (0, 1), (1, 1)):
                time = 1_700_000_000 * SECOND + (100 * run + 10 * cycle + rank) * SECOND
                content = {"distributedInfo": {"rank": rank}, "traceEvents": [span(name, 0, 1)]}
                path = self.folder / f"host_{9 - 2 * run - rank}.{time}.pt.trace.json"
                path.write_text(json.dumps(content))
        self.gputap("export", "-o", "job.json", ".")

        for folder, name in ((".", "second"), (".@1", "first")):
            (row,) = self.report(folder)["spans"]
            self.assertEqual((row["name"], row["count"]), (name, 4))
