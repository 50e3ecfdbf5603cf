"""What hosts do to a plugin besides the plain case. These run under the sanitizers too."""

import json

from nccl.replay import FUNCTIONS, TRACES, VERSIONS, ReplayCase
from support import named

EVERYTHING = {
    "NCCL_PROFILE_EVENT_MASK": "4095",
    "NCCL_PROFILE_DUMP_FILE": "dump",
    "GPUTAP_TRACE": "job.gtap",
}
# Calls that make no sense are counted as these, so that ignoring them is not silent.
REFUSED = ("invalid", "unpaired")
FAST = {"compute_ns": 20_000, "transfer_ns": 20_000}


class Hosts(ReplayCase):
    def take_dumps(self):
        dumps = {}
        for path in self.folder.glob("dump*.json"):
            dumps[path.name] = json.loads(path.read_text())
            path.unlink()
        return dumps

    def check_ignored(self, kind, but=()):
        rounds = 10
        for version in VERSIONS:
            with self.subTest(version=version):
                truth = self.replay(
                    EVERYTHING, version=version, odd_calls=kind, rounds=rounds, steps=1
                )
                report = self.report("job.gtap")
                self.assertTrue(self.take_dumps())

                account = truth.ledgers[0]["functions"]["AllReduce"]
                (row,) = report["collectives"]
                self.assertEqual((row["count"], row["network_steps"]), (rounds, account["steps"]))
                if version >= 4:
                    self.assert_exact(report, truth.ledgers, but)

    def test_work_for_another_process_is_not_taken_for_ours(self):
        self.check_ignored("foreign")

    def test_null_handles_parents_contexts_and_arguments_are_ignored(self):
        self.check_ignored("null", REFUSED)

    def test_stale_handles_and_contexts_are_ignored(self):
        self.check_ignored("stale", REFUSED)

    def test_stale_handles_are_ignored_once_their_places_are_reused(self):
        # The ring holds the whole run, since a sanitized reader cannot keep up with it.
        variables = {"GPUTAP_HOST_RING_BYTES": "64M"}
        truth = self.replay(variables, odd_calls="stale", rounds=10_000, channels=1, **FAST)
        self.assert_exact(self.report(TRACES), truth.ledgers, REFUSED)

    def test_an_operation_long_in_the_queue_keeps_its_network_steps(self):
        for version, mask in ((2, "30"), (3, "94"), (5, "30"), (5, "94")):
            with self.subTest(version=version, mask=mask):
                variables = {"NCCL_PROFILE_EVENT_MASK": mask}
                truth = self.replay(
                    variables, version=version, rounds=1, compute_ns=300_000_000, steps=2
                )
                (row,) = self.report(TRACES)["collectives"]
                account = truth.ledgers[0]["functions"]["AllReduce"]
                self.assertEqual(row.get("network_steps"), account["steps"])

    def test_the_time_in_the_queue_and_in_the_launch(self):
        truth = self.replay(
            EVERYTHING, functions="AllReduce,SendRecv", rounds=3, compute_ns=20_000_000
        )
        report = self.report("job.gtap")
        for name, account in truth.ledgers[0]["functions"].items():
            row = named(report["collectives"], name)
            least, most = account["queued_ns"]
            self.assertTrue(least <= row["queued_ns"] <= most, (row, account))
            self.assertTrue(0 < row["launch_ns"] <= account["enqueue_ns"], (row, account))

    def test_256_channels_whose_number_arrives_as_0(self):
        for channels in (255, 256):
            with self.subTest(channels=channels):
                truth = self.replay(channels=channels, functions="AllReduce,SendRecv")
                report = self.report(TRACES)
                self.assert_exact(report, truth.ledgers)

                rows = [row for row in report["channels"] if row["operation"] == "AllReduce"]
                self.assertEqual(
                    {row["channel"]: row["total_ns"] for row in rows},
                    dict(enumerate(truth.ledgers[0]["functions"]["AllReduce"]["channel_ns"])),
                )

    def test_a_few_channels_whose_number_arrives_as_0(self):
        truth = self.replay(channels=4, states_channels=0)
        self.assert_exact(self.report(TRACES), truth.ledgers)

    def test_old_stamps_after_a_send_to_self_are_not_taken_for_times(self):
        self.replay(EVERYTHING, communicators={9: [0, 1]}, self_send_round=6, compute_ns=30_000_000)
        report = self.report("job.gtap")
        row = named(report["collectives"], "AllReduce")
        self.assertEqual((row["count"], report["loss"]["invalid"]), (10, 10 - row["timed"]))
        self.assertEqual(row["timed"], 6)

    def test_communicators_on_threads_of_their_own_stay_apart(self):
        communicators = {11: [0], 12: [1, 0], 13: [2, 1, 0], 14: [0, 3]}
        truth = self.replay(
            EVERYTHING,
            communicators=communicators,
            functions=",".join(FUNCTIONS),
            rounds=20,
            steps=1,
        )
        report = self.report("job.gtap")
        self.assert_exact(report, truth.ledgers)

        self.assertCountEqual(
            [
                (
                    int(row["communicator"], 16),
                    row["communicator_rank"],
                    row["name"],
                    row["total_ns"],
                )
                for row in report["collectives_by_rank"]
            ],
            [
                (ledger["hash"], ledger["rank"], name, account["gpu_ns"])
                for ledger in truth.ledgers
                for name, account in ledger["functions"].items()
            ],
        )

        dumps = self.take_dumps()
        self.assertCountEqual(
            dumps, [f"dump_{hash_}_{ranks.index(0)}.json" for hash_, ranks in communicators.items()]
        )
        for events in dumps.values():
            self.assertEqual(
                sum(event.get("cat") == "COLL" and event["ph"] == "b" for event in events), 5 * 20
            )

    def test_closing_and_reopening_the_library_adds_to_the_trace(self):
        for version in (2, 4, 7):
            with self.subTest(version=version):
                truth = self.replay(EVERYTHING, version=version, lives=3)
                report = self.report("job.gtap")
                self.assertEqual(named(report["collectives"], "AllReduce")["count"], 30)
                self.assertEqual(len(report["communicators"]), 3)
                self.assertEqual(len(self.take_dumps()), 3)
                if version >= 4:
                    self.assert_exact(report, truth.ledgers)

    def test_exit_without_finalize_leaves_a_whole_trace_and_dump(self):
        truth = self.replay(EVERYTHING, finalize=0)
        self.assert_exact(self.report("job.gtap"), truth.ledgers)
        (events,) = self.take_dumps().values()
        self.assertEqual(
            sum(event.get("cat") == "COLL" and event["ph"] == "b" for event in events), 10
        )
