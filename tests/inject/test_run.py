"""`gputap run` as a wrapper: streams, signals, status, traces' names, and how processes end."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from support import BUILD, GPUTAP, JOB
from support.inject import MODULES, TRACES, InjectCase, counts

ENDING_JOB = BUILD / "tests/ending_job"

# Says each signal that it gets, and ends at SIGUSR1.
LISTENER = """
import os, signal, sys
heard = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print(os.getpid(), flush=True)
while (number := signal.sigwait(heard)) != signal.SIGUSR1:
    print(number.name, flush=True)
"""


class Wrapper(InjectCase):
    def start(self, *command):
        process = subprocess.Popen(
            [GPUTAP, "run", "-q", "--", *command],
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def test_streams_and_status_pass_through(self):
        done = self.gputap("run", "-q", "sh", "-c", "echo out; echo err >&2; exit 7", status=7)
        self.assertEqual((done.stdout, done.stderr), ("out\n", "err\n"))
        self.assertEqual(self.start("cat").communicate("typed")[0], "typed")
        self.assertEqual(os.listdir(self.folder), [])

    def test_the_reader_of_a_pipe_sees_the_command_close_it(self):
        process = self.start("sh", "-c", "exec >&-; read line")
        self.assertEqual((process.stdout.read(), process.poll()), ("", None))

    def test_a_fatal_signal_is_ours_too(self):
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE):
            self.gputap("run", "--", "sh", "-c", f"kill -{int(number)} $$", status=-number)

    def test_each_signal_arrives_once_whoever_it_was_sent_to(self):
        process = self.start(sys.executable, "-c", LISTENER)
        process.stdout.readline()
        for send, number in (
            (os.kill, signal.SIGTERM),
            (os.killpg, signal.SIGINT),
            (os.kill, signal.SIGHUP),
            (os.killpg, signal.SIGTERM),
            (os.kill, signal.SIGINT),
        ):
            send(process.pid, number)
            self.assertEqual(process.stdout.readline(), number.name + "\n")
            with self.assertRaises(subprocess.TimeoutExpired):
                process.wait(0.1)

        process.send_signal(signal.SIGUSR1)
        self.assertEqual((process.stdout.read(), process.wait()), ("", 0))

    def test_only_the_wrapper_and_the_command_have_the_commands_line(self):
        process = self.start(sys.executable, "-c", LISTENER)
        command = process.stdout.readline().strip()
        process.send_signal(signal.SIGHUP)
        process.stdout.readline()
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        lines = [Path(f"/proc/{id}/cmdline").read_text() for id in children if id != command]
        self.assertEqual([line.rstrip("\0") for line in lines], ["signal-witness"])

    def test_the_command_dies_when_we_are_killed(self):
        process = self.start(sys.executable, "-c", LISTENER)
        process.stdout.readline()
        process.kill()
        self.assertEqual(process.stdout.read(), "")

    def test_mistakes_are_refused_before_the_command_runs(self):
        for words, variables, status, complaint in (
            (["no-such-command"], {}, 127, "cannot run no-such-command: No such file"),
            (["/"], {}, 126, "Permission denied"),
            ([], {}, 2, "no command is named"),
            (["--sources", "cuda,gl", "touch", "ran"], {}, 2, '"gl": expected cuda'),
            (["-o", "%x.gtap", "touch", "ran"], {}, 2, "expected p, r, h or %"),
            (["touch", "ran"], {"GPUTAP_SAMPLE_RATE": "2"}, 2, "GPUTAP_SAMPLE_RATE"),
        ):
            self.assertIn(complaint, self.gputap("run", *words, status=status, **variables).stderr)
        self.assertEqual(os.listdir(self.folder), [])

    def test_another_tools_variables_are_kept(self):
        script = "echo $CUDA_INJECTION64_PATH $LD_PRELOAD; echo $NVTX_INJECTION64_PATH"
        theirs = {"CUDA_INJECTION64_PATH": "/theirs.so", "LD_PRELOAD": "libm.so.6"}
        done = self.gputap("run", "-q", "--sources=-nvtx", "sh", "-c", script, **theirs)
        self.assertEqual(done.stdout, f"/theirs.so libm.so.6:{MODULES}/libgputap-preload.so\n\n")
        self.assertRegex(done.stderr, "^gputap: cuda is not traced: .*/theirs.so\n$")

    def test_it_works_from_a_folder_with_a_space(self):
        shutil.copytree(MODULES.parent, self.folder / MODULES.parent.name, symlinks=True)
        (self.folder / "bin").mkdir()
        program = shutil.copy(GPUTAP, self.folder / "bin")
        done = self.run_program(program, "run", "-qo", TRACES, ENDING_JOB, "_exit")
        self.assertEqual((done.stderr, counts(self.report(TRACES))), ("", {"_exit": 100}))


class Traces(InjectCase):
    TWICE = ("sh", "-c", f"cd /; '{ENDING_JOB}' first; '{ENDING_JOB}' second")

    def test_the_summary_ends_with_the_command_for_the_report(self):
        done = self.gputap("run", "--", JOB, "once")
        (folder,) = self.folder.iterdir()
        self.assertEqual(os.listdir(folder), ["rank-0.gtap"])
        self.assertRegex(done.stderr, r"(?s)Primary bottleneck.*By type.*in 1 trace\.")
        self.assertTrue(done.stderr.endswith(f"  gputap report {folder.name}\n"))
        self.assertIn("no trace was recorded", self.gputap("run", "true").stderr)

    def test_a_run_keeps_its_own_traces_and_replaces_an_earlier_runs(self):
        self.gputap("run", "-o", "job.gtap", ENDING_JOB, "earlier")
        done = self.gputap("run", "-o", "job.gtap", *self.TWICE)
        self.assertEqual(counts(self.report("job.gtap")), {"first": 100})
        self.assertEqual(counts(self.report(".")), {"first": 100, "second": 100})
        self.assertRegex(done.stderr, r"gputap report job\.\d+\.gtap job\.gtap\n$")

    def test_a_rerun_under_torchrun_with_the_same_id_keeps_the_earlier_traces_apart(self):
        job = {"TORCHELASTIC_RUN_ID": "mine", "WORLD_SIZE": "2", "RANK": "0"}
        for how in ("first", "second"):
            self.run_program(
                "sh", "-c", '"$@"; true', "agent", GPUTAP, "run", ENDING_JOB, how, **job
            )
        self.assertEqual(counts(self.report("gputap-mine")), {"second": 100})
        self.assertEqual(counts(self.report("gputap-mine@1")), {"first": 100})

    def test_a_requeued_job_keeps_its_first_attempt_apart(self):
        job = {"SLURM_JOB_ID": "41", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
        for how, attempt in (("first", {}), ("second", {"SLURM_RESTART_COUNT": "1"})):
            for rank in "01":
                self.gputap("run", ENDING_JOB, how, **job, **attempt, SLURM_PROCID=rank)
        self.assertEqual(counts(self.report("gputap-41.0")), {"second": 200})
        self.assertEqual(counts(self.report("gputap-41.0@1")), {"first": 200})

    def test_a_file_of_another_kind_is_refused_before_the_command_runs(self):
        (self.folder / "train.py").write_text("print()\n")
        done = self.gputap("run", "-o", "train.py", ENDING_JOB, "exit", status=2)
        self.assertRegex(done.stderr, "^gputap: .*train.py is not a .gtap trace, so it is not rep")
        self.assertEqual((self.folder / "train.py").read_text(), "print()\n")
        self.assertEqual(os.listdir(self.folder), ["train.py"])

    def test_ranks_that_a_launcher_started_share_a_folder_and_one_summary(self):
        for job, ranks, rank, folder in (
            (
                {"SLURM_JOB_ID": "41", "SLURM_STEP_ID": "2"},
                "SLURM_STEP_NUM_TASKS",
                "SLURM_PROCID",
                "41.2",
            ),
            ({"TORCHELASTIC_RUN_ID": "none"}, "WORLD_SIZE", "RANK", f"none.{os.getpid()}"),
            ({}, "PMI_SIZE", "PMI_RANK", "mpi"),
        ):
            said = [
                self.gputap("run", ENDING_JOB, "exit", **job, **{ranks: "2", rank: number}).stderr
                for number in "10"
            ]
            self.assertEqual(
                [row["rank"] for row in self.report(f"gputap-{folder}")["ranks"]], [0, 1]
            )
            self.assertEqual((said[0], said[1].count(f"gputap report gputap-{folder}\n")), ("", 1))


class Endings(InjectCase):
    def check(self, how, traces=1, status=0, **more):
        shutil.rmtree(self.folder / TRACES, ignore_errors=True)
        self.assertEqual(self.run_traced(ENDING_JOB, how, status=status).stderr, "")
        report = self.report(TRACES)
        self.assertEqual(counts(report), {how: 100, **more})
        self.assertEqual([rank["complete"] for rank in report["ranks"]], [True] * traces)

    def test_no_way_of_exiting_loses_a_span(self):
        for how in ("exit", "_exit", "quick_exit"):
            self.check(how)
        self.check("handler", **{"exit handler": 100})

    def test_an_exit_from_a_signal_handler_that_interrupted_the_library(self):
        for _ in range(5):
            self.check("signal", status=signal.SIGALRM)

    def test_a_job_that_reuses_every_descriptor_keeps_its_files_and_its_trace(self):
        self.check("closes", **{"after closing": 100})
        self.assertEqual((self.folder / "own.txt").read_bytes(), b"")

    def test_each_image_has_a_trace(self):
        for how in ("execv", "execle", "execlp"):
            self.check(how, traces=2, exit=100, **{"after a failed exec": 100})

    def test_each_child_of_a_busy_parent_has_a_trace(self):
        self.check("fork", traces=21, child=2000)

    def test_the_process_ends_with_its_own_last_thread(self):
        self.check("threads", thread=100, **{"last thread": 100})
