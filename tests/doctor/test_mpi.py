"""`gputap doctor` on four real ranks, while they hang and after they are killed."""

import contextlib
import json
import os
import signal
import subprocess
import time

from doctor.case import DoctorCase, blamed
from support import BUILD, GPUTAP
from support.mpi import FLAGS, MPI_LIBRARY, MPIEXEC, needs_mpi

JOB = BUILD / "tests/doctor/doctor_mpi_job"
IMPATIENT = {"GPUTAP_THRESHOLDS": "hang_seconds=0.6"}


@needs_mpi
class RealRanks(DoctorCase):
    def start(self, fault, rank, *flags):
        launcher = subprocess.Popen(
            [MPIEXEC, *FLAGS, *flags, "-n", "4", "env", f"LD_PRELOAD={MPI_LIBRARY}",
             "GPUTAP_TRACE=traces/rank-%r.gtap", JOB, fault, str(rank)],
            cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        )  # fmt: skip
        self.addCleanup(launcher.wait)
        self.addCleanup(launcher.terminate)
        return launcher

    def watch(self, is_ripe, **variables):
        """A busy machine makes any rank look late for a while, so only the lasting state counts."""
        deadline = time.monotonic() + 100
        while True:
            done = subprocess.run(
                [GPUTAP, "doctor", "--json", self.folder / "traces"],
                env={**os.environ, **variables}, capture_output=True, text=True,
            )  # fmt: skip
            if done.returncode == 1 and is_ripe(diagnosis := json.loads(done.stdout)):
                return diagnosis
            self.assertLess(time.monotonic(), deadline, done.stdout + done.stderr)
            time.sleep(0.1)

    def hang(self, fault, rank, expected, *flags, **variables):
        """Returns the diagnosis of the job once it is dead."""
        launcher = self.start(fault, rank, *flags)
        others = {0: "1-3", 1: "0,2-3", 2: "0-1,3"}[rank]
        waiting = {"ranks": others, "state": "running", "number": 9, "waits_for": str(rank)}
        self.watch(
            lambda live: (
                blamed(live) == [(rank, expected)]
                and any(waiting.items() <= group.items() for group in live["groups"])
            ),
            **variables,
        )

        for process in self.report("traces")["ranks"]:
            if fault != "kill" or process["rank"] != rank:
                with contextlib.suppress(ProcessLookupError):  # the launcher was quicker
                    os.kill(process["pid"], signal.SIGKILL)
        launcher.wait()
        return self.doctor("traces", **variables)

    def test_a_rank_that_skips_a_collective_is_named(self):
        diagnosis = self.hang("skip", 2, "absent", **IMPATIENT)
        self.assertEqual([row["rank"] for row in diagnosis["culprits"]], [2])
        self.assertEqual(diagnosis["culprits"][0]["last_finished"]["number"], 8)

    def test_a_rank_that_calls_another_is_named(self):
        diagnosis = self.hang("other", 1, "mismatch", **IMPATIENT)
        self.assertEqual(blamed(diagnosis), [(1, "mismatch")])
        self.assertEqual(diagnosis["culprits"][0]["waits_in"]["name"], "Barrier")

    def test_a_rank_that_is_killed_is_named(self):
        diagnosis = self.hang("kill", 0, "died", "--enable-recovery")
        self.assertEqual(blamed(diagnosis), [(0, "died")])

    def test_a_healthy_twin_names_nobody(self):
        self.assertEqual(self.start("none", 0).wait(), 0)
        (group,) = self.assert_healthy("traces")["groups"]
        self.assertEqual((group["ranks"], group["state"]), ("0-3", "finished"))
