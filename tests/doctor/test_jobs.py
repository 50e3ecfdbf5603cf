"""`gputap doctor` on generated jobs."""

import contextlib
import fcntl

from doctor.case import DoctorCase, blamed
from doctor.generated import (
    ALERT,
    DIAGNOSTIC,
    LOG,
    SECOND,
    Job,
    ranks_in,
)


class Large(DoctorCase):
    """Rank 219 is in stage 3 of replica 3, which is ranks 192 to 255."""

    MISSING = (7, 230, 300, 301, 302)

    def job(self):
        return Job(8, 8, 8, steps=2)

    def test_the_waits_of_512_ranks_lead_to_the_first_cause(self):
        traces = self.job().stop(219).write(self.folder, missing=self.MISSING)
        diagnosis = self.doctor(traces)
        self.assertEqual(blamed(diagnosis), [(219, "absent")])
        self.assertEqual([row["rank"] for row in diagnosis["findings"]], [219])

        (culprit,) = diagnosis["culprits"]
        self.assertEqual((culprit["host"], culprit["gpu"]), ("node27", "3"))
        self.assertEqual(culprit["last_finished"]["name"], "Recv")
        self.assertEqual((diagnosis["size"], diagnosis["missing"]), (512, "7,230,300-302"))

        # From another replica into this one, up its pipeline, and across the tensor group.
        chain = diagnosis["chain"]
        self.assertEqual(
            [link["waits_in"]["name"] for link in chain[:-1]],
            ["AllReduce", "Recv", "Recv", "Recv", "Recv", "AllReduce"],
        )
        self.assertEqual([link["rank"] for link in chain], [56, 248, 240, 232, 224, 216, 219])

        groups = diagnosis["groups"]
        self.assertLess(len(groups), 24)
        self.assertCountEqual(
            [rank for group in groups for rank in ranks_in(group["ranks"])],
            set(range(512)) - set(self.MISSING),
        )
        (peers,) = (group for group in groups if group["ranks"] == "216-218,220-223")
        self.assertEqual((peers["operation"], peers["waits_for"]), ("AllReduce", "219"))

    def test_of_many_missing_files_the_one_that_the_waits_lead_to_is_named(self):
        traces = self.job().stop(219).write(self.folder, missing=(219, *self.MISSING))
        diagnosis = self.doctor(traces)
        self.assertEqual(blamed(diagnosis), [(219, "no_trace")])
        (finding,) = diagnosis["findings"]
        self.assertIn("the job's rank 219", finding["evidence"])

    def test_a_healthy_twin_names_nobody(self):
        traces = self.job().write(self.folder, finished=range(512), missing=self.MISSING)
        diagnosis = self.assert_healthy(traces)
        self.assertEqual(diagnosis["missing"], "7,230,300-302")
        (group,) = diagnosis["groups"]
        self.assertEqual(group["ranks"], "0-6,8-229,231-299,303-511")


class Waits(DoctorCase):
    def test_a_rank_is_named_in_any_stage(self):
        for rank in (0, 3, 12, 15):
            with self.subTest(rank):
                traces = Job().stop(rank).write(self.folder)
                self.assertEqual(blamed(self.doctor(traces)), [(rank, "absent")])

    def test_a_send_waits_for_its_receiver(self):
        job = Job()
        del job.programs[4][job.last_step(4) :]
        diagnosis = self.doctor(job.write(self.folder))
        self.assertEqual(blamed(diagnosis), [(4, "absent")])
        (sender,) = (group for group in diagnosis["groups"] if group["ranks"] == "2")
        self.assertEqual((sender["operation"], sender["waits_for"]), ("Send", "4"))

    def test_two_causes_are_both_named(self):
        traces = Job().stop(2).stop(13).write(self.folder)
        self.assertEqual(blamed(self.doctor(traces)), [(2, "absent"), (13, "absent")])

    def test_a_rank_that_stops_before_its_first_collective_is_named(self):
        job = Job(4, 1, 1)
        job.programs[2] = []
        self.assertEqual(blamed(self.doctor(job.write(self.folder))), [(2, "absent")])

    def test_a_rank_that_skips_into_another_communicator_is_the_one_out_of_step(self):
        job = Job(4, 4, 2)
        del job.programs[6][job.last_layer(6)]
        job.programs[6].insert(job.last_layer(6), job.programs[6][-1])
        self.assertEqual(blamed(self.doctor(job.write(self.folder))), [(6, "deadlock")])

    def test_another_function_is_a_mismatch_and_the_rest_only_wait(self):
        job = Job(4, 4, 2)
        at = job.last_layer(9)
        job.programs[9][at] = job.programs[9][at]._replace(function="AllGather")
        diagnosis = self.doctor(job.write(self.folder))
        self.assertEqual(blamed(diagnosis), [(9, "mismatch")])
        self.assertEqual([row["id"] for row in diagnosis["findings"]], ["collective_mismatch"])
        self.assertEqual(diagnosis["chain"][-1]["rank"], 9)

    def test_an_operation_that_all_entered_blames_no_rank_and_no_missing_file(self):
        job = Job(4, 4, 3)
        traces = job.write(self.folder, never_ends=(5, job.last_layer(5)), missing=[14])
        diagnosis = self.doctor(traces)
        self.assertEqual(blamed(diagnosis), [])
        (finding,) = diagnosis["findings"]
        self.assertIn("communicator 1004. Every rank that it needs", finding["evidence"])

    def test_the_threshold_says_which_wait_is_a_hang(self):
        traces = Job().stop(5).write(self.folder, seconds=3)
        self.assert_healthy(traces)
        diagnosis = self.doctor(traces, GPUTAP_THRESHOLDS="hang_seconds=2")
        self.assertEqual(blamed(diagnosis), [(5, "absent")])

    def test_a_running_job_may_wait_as_long_as_its_hang_timeout(self):
        for seconds, variables, expected in (
            (8, {}, []),
            (8, {"GPUTAP_THRESHOLDS": "hang_seconds=5"}, [(5, "absent")]),
            (31, {}, [(5, "absent")]),
        ):
            traces = Job().stop(5).write(self.folder, seconds=seconds)
            with contextlib.ExitStack() as running:
                for trace in traces.iterdir():
                    fcntl.flock(running.enter_context(open(trace)), fcntl.LOCK_EX)
                diagnosis = self.doctor(traces, status=len(expected), **variables)
                self.assertEqual(blamed(diagnosis), expected)
                if not expected:
                    text = self.gputap("doctor", traces).stdout
                    self.assertRegex(text, r"(?s)8.00 s, .* hang from 30.0 s.*waiting for rank 5")


class Ends(DoctorCase):
    def test_a_rank_that_died_a_second_before_the_launcher_killed_the_rest_is_named(self):
        diagnosis = self.doctor(Job().stop(5).write(self.folder, seconds=1, ends={5: 0}))
        self.assertEqual(blamed(diagnosis), [(5, "died")])
        self.assertAlmostEqual(diagnosis["culprits"][0]["earlier_ns"], SECOND, delta=1e6)
        self.assertEqual(diagnosis["chain"][-1]["rank"], 5)

    def test_a_death_is_named_inside_an_operation_or_with_nobody_waiting(self):
        job = Job()
        for never_ends in ((5, job.last_layer(5)), None):
            traces = job.write(self.folder, seconds=2, ends={5: 0}, never_ends=never_ends)
            self.assertEqual(blamed(self.doctor(traces)), [(5, "died")])

    def test_a_rank_that_exits_early_is_at_fault_only_if_it_is_waited_for(self):
        early = {"seconds": 2, "ends": {5: 0}, "finished": [5]}
        self.assert_healthy(Job().write(self.folder, **early))
        traces = Job().stop(5).write(self.folder, **early)
        self.assertEqual(blamed(self.doctor(traces)), [(5, "exited")])

    def test_a_job_that_was_killed_whole_has_no_culprit(self):
        for ends in ({5: 0.6}, {rank: rank / 4 for rank in range(16)}, {3: 4}):
            with self.subTest(ends):
                self.assert_healthy(Job().stop(5).write(self.folder, seconds=1, ends=ends))

    def test_a_host_whose_wall_clock_is_behind_has_not_died_first(self):
        job = Job()
        job.wall_offsets = {"node1": -30 * SECOND}
        self.assert_healthy(job.write(self.folder, seconds=1))

    def test_a_rank_that_a_timeout_ended_first_is_not_the_cause(self):
        diagnosis = self.doctor(Job().stop(5).write(self.folder, seconds=602, ends={4: 600}))
        self.assertEqual(blamed(diagnosis), [(5, "absent")])
        self.assertEqual(diagnosis["died_first"], "4")

    def test_a_rank_that_holds_its_file_is_given_longer_and_has_only_stopped(self):
        for seconds, expected in ((2, []), (20, [(5, "stopped")])):
            traces = Job().stop(5).write(self.folder, seconds=seconds, ends={5: 0})
            with open(traces / "rank-5.gtap") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                self.assertEqual(blamed(self.doctor(traces, status=len(expected))), expected)


class Output(DoctorCase):
    def test_the_culprit_comes_with_what_it_was_doing(self):
        job = Job().stop(5)
        job.extra[5].append(f"span load_batch {59 * SECOND}")
        for number in range(5):
            job.note(5, LOG, level="error", message=f"shard {number} \x1b[2J is gone")
        job.note(5, LOG, level="info", message="retrying")
        job.note(6, LOG, level="error", message="a bystander's")
        traces = job.write(self.folder, missing=[15])

        (culprit,) = self.doctor(traces)["culprits"]
        self.assertEqual([span["name"] for span in culprit["open_spans"]], ["load_batch"])
        self.assertEqual(
            [error["message"] for error in culprit["errors"]],
            [f"shard {number} \x1b[2J is gone" for number in (4, 3, 2)],
        )

        text = self.gputap("doctor", traces, status=1).stdout
        for part in (
            "Rank 5 (host node0, GPU 5, process 1005) keeps others waiting.",
            "There is no trace here of rank 15.",
            "load_batch",
            "shard 4 \\x1b[2J is gone",
            "Rank 4 waits for rank 5 in AllReduce number 4",
            "Remedy: ",
        ):
            self.assertIn(part, text)
        self.assertNotIn("bystander", text)

    def test_only_diagnostics_and_alerts_that_still_hold_are_shown(self):
        job = Job()
        for name, results in (("resources", (True, False)), ("error_rate", (False, True))):
            for passed in results:
                job.note(3, DIAGNOSTIC, name=name, passed=passed, message="Memory is full.")
        slow = {"kind": "host", "metric": "duration", "factor": 2.5}
        job.note(2, ALERT, episode=1, name="forward", state="degraded", **slow)
        for state in ("degraded", "recovered"):
            job.note(2, ALERT, episode=2, name="backward", state=state, **slow)
        job.note(1, DIAGNOSTIC, name=7, passed=False)
        job.extra[1] += [f"note {DIAGNOSTIC} [1", f"note {ALERT} []"]
        traces = job.write(self.folder)

        diagnosis = self.assert_healthy(traces)
        for key, expected in (("diagnostics", (3, "resources")), ("alerts", (2, "forward"))):
            self.assertEqual([(row["rank"], row["name"]) for row in diagnosis[key]], [expected])
        text = self.gputap("doctor", traces).stdout
        self.assertIn("resources, on rank 3: Memory is full.", text)
        self.assertIn("forward, on rank 2: forward was 2.5 times slower", text)

    def test_unusable_input_exits_2_and_is_named(self):
        (self.folder / "bad.gtap").write_text("\x01\x02 no trace")
        for arguments, part in (
            (["absent.gtap"], "absent.gtap"),
            (["bad.gtap"], "bad.gtap"),
            (["--timeout", "soon"], "soon"),
            (["--threshold", "hang_seconds=0", "."], "seconds"),
        ):
            done = self.gputap("doctor", *arguments, status=2)
            self.assertIn(part, done.stderr)
            self.assertEqual(done.stdout, "")
