"""`gputap control`: only the owner's commands are executed and answered, and no file is left."""

import os
import signal
import subprocess
import unittest

from support import GPUTAP, Case, named
from support.scripted import Scripted, eventually

UNAVAILABLE = 4
INVALID_ARGUMENT = 1


class Control(Case):
    def control(self, *words, status=0):
        return self.gputap("control", "--timeout", "60", *words, status=status).stdout

    def leave_request(self, line, mode=0o600, owner=-1):
        draft = self.folder / "draft"
        draft.write_text(line + "\n")
        draft.chmod(mode)
        os.chown(draft, owner, -1)
        return draft.rename(self.folder / ".job.gtap.request")

    def assert_traces(self, job):
        job.do("spans", 3, "after").end()
        self.assertEqual(named(self.report("job.gtap")["spans"], "after")["count"], 3)

    def test_every_rank_executes_a_command(self):
        jobs = [Scripted(self, "job/%r.gtap", RANK=str(rank)) for rank in range(2)]
        steps = [(["pause"], "paused"), (["resume"], "resumed"), (["rate", "0.25"], "sampled")]
        for words, name in steps:
            self.assertEqual(
                self.control("job", *words).splitlines(),
                [
                    f"rank {rank} (process {job.process.pid}, job/{rank}.gtap): done"
                    for rank, job in enumerate(jobs)
                ],
            )
            for job in jobs:
                job.do("spans", 100, name)

        self.assertIn("no NCCL communicator", self.control("job", "nccl-mask", "all", status=1))
        jobs[0].end()
        self.assertRegex(self.control("job", "dump"), "rank 0 .*has ended\nrank 1 .*done")
        dumps = eventually(self, lambda: self.report("job")["dumps"], bool)
        self.assertEqual([(row["rank"], row["reason"]) for row in dumps], [(1, "gputap control")])
        jobs[1].end()
        self.assertEqual(self.control("job", "pause", status=1).count("has ended"), 2)

        report = self.report("job")
        self.assertEqual(
            {row["name"]: (row["count"], row["recorded"]) for row in report["spans"]},
            {"resumed": (200, 200), "sampled": (200, 50)},
        )
        self.assertIn("rate 0.25", [entry["message"] for entry in report["log"] if entry["id"]])
        self.assertEqual(sorted(os.listdir(self.folder / "job")), ["0.gtap", "1.gtap"])

    def test_the_api_does_the_same(self):
        job = Scripted(self).do("dump", 0, "curious").do("rate", 0.1).do("spans", 100, "tenth")
        job.do("rate", 2, status=INVALID_ARGUMENT).do("mask", 2, status=UNAVAILABLE)
        (dump,) = eventually(self, lambda: self.report("job.gtap")["dumps"], bool)
        self.assertEqual(dump["reason"], "curious")
        job.do("rate", 1).do("spans", 100, "all").end()
        recorded = {row["name"]: row["recorded"] for row in self.report("job.gtap")["spans"]}
        self.assertEqual(recorded, {"tenth": 10, "all": 100})

    def test_each_dump_is_written_however_soon_the_job_ends(self):
        for monitor in "1", "0":
            job = Scripted(self, GPUTAP_MONITOR=monitor).do("enter", 2)
            job.do("dump", 0, "first").do("dump", 0, "second").kill()
            dumps = self.report("job.gtap")["dumps"]
            self.assertEqual([dump["reason"] for dump in dumps], ["first", "second"])
            self.assertEqual(dumps[1]["tracks"][0]["open"][0]["name"], "barrier")

    def test_an_unanswered_command_is_withdrawn(self):
        job = Scripted(self)
        job.process.send_signal(signal.SIGSTOP)
        os.waitpid(job.process.pid, os.WUNTRACED)
        said = self.gputap("control", "--timeout", "0.05", "job.gtap", "pause", status=1).stdout
        self.assertIn("withdrawn", said)

        command = [GPUTAP, "control", "--timeout", "60", self.folder, "pause"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as sender:
            eventually(self, (self.folder / ".job.gtap.request").exists, bool)
            sender.terminate()
        self.assertEqual(os.listdir(self.folder), ["job.gtap"])
        job.process.send_signal(signal.SIGCONT)
        self.assert_traces(job)

    def test_an_earlier_runs_command_is_removed(self):
        request = self.leave_request("1 1 pause")
        job = Scripted(self)
        self.assertFalse(request.exists())

        self.leave_request(f"{job.process.pid + 1} 1 pause")
        answer = self.folder / ".job.gtap.answer"
        eventually(
            self,
            lambda: answer.exists() and answer.read_text(),
            lambda text: "another process" in str(text),
        )
        self.assert_traces(job)

    def assert_refused(self, **options):
        job = Scripted(self)
        request = self.leave_request(f"{job.process.pid} 1 pause", **options)
        eventually(self, request.exists, lambda exists: not exists)
        self.assert_traces(job)
        self.assertEqual(os.listdir(self.folder), ["job.gtap"])

    def test_a_request_that_others_can_write_is_refused(self):
        self.assert_refused(mode=0o666)

    @unittest.skipUnless(os.geteuid() == 0, "only root can make another user's file")
    def test_another_users_request_is_refused(self):
        self.assert_refused(owner=65534)

    def test_bad_usage(self):
        (self.folder / "text.gtap").write_text("This is not a trace at all.")
        for words, cause in [
            (["."], "then a command"),
            ([".", "stop"], "expected dump"),
            ([".", "rate"], "from 0 to 1"),
            ([".", "rate", "2"], "from 0 to 1"),
            ([".", "nccl-mask", "some"], "whole number"),
            (["absent.gtap", "dump"], "absent.gtap: No such file"),
            (["text.gtap", "dump"], "text.gtap is not a .gtap trace"),
        ]:
            self.assertIn(cause, self.gputap("control", *words, status=2).stderr)
