"""The plugin's variables, good and bad, and what it takes from the process that it is in."""

import json
import unittest
from collections import Counter

from nccl.replay import RCCL_PLUGIN, TRACES, VERSIONS, ReplayCase
from support import BUILD, named

HIP_STAND_IN = BUILD / "tests/stand_in/hip/libamdhip64.so"

DEFAULT_MASK, COPY_ENGINE_BIT, EVERY_BIT = 70, 1 << 12, (1 << 15) - 1
ROUNDS, POOL = 6, 4


def default_mask(version):
    return DEFAULT_MASK | (COPY_ENGINE_BIT if version >= 6 else 0)


class Masks(ReplayCase):
    def test_the_default_is_operations_and_channels(self):
        for version in VERSIONS:
            with self.subTest(version=version):
                self.assertEqual(self.replay(version=version).mask, default_mask(version))
                self.assertEqual(
                    named(self.report(TRACES)["collectives"], "AllReduce")["count"], 10
                )

    def test_bits_that_forks_disagree_on_stay_clear(self):
        for mask in ((1 << 20) - 1, -1):
            with self.subTest(mask=mask):
                truth = self.replay({"NCCL_PROFILE_EVENT_MASK": str(mask)}, version=7, steps=1)
                self.assertEqual(truth.mask, EVERY_BIT)
                self.assert_exact(self.report(TRACES), truth.ledgers)

    def test_a_bad_mask_is_named_and_the_default_is_used(self):
        for mask in ("many", "3x", "-2", "9" * 30):
            with self.subTest(mask=mask):
                truth = self.replay({"NCCL_PROFILE_EVENT_MASK": mask})
                self.assertEqual(truth.mask, DEFAULT_MASK)
                self.assertEqual(self.stderr.count("NCCL_PROFILE_EVENT_MASK"), 1, self.stderr)
                self.assert_exact(self.report(TRACES), truth.ledgers)

    def test_copy_engine_collectives_are_counted_by_default(self):
        for version in (6, 7):
            with self.subTest(version=version):
                self.replay(version=version, functions="AllGather", copy_engine=1)
                row = named(self.report(TRACES)["collectives"], "AllGather")
                self.assertEqual((row["count"], row["bytes"]), (10, 10 * 1024 * 4))


class Settings(ReplayCase):
    def test_init_succeeds_with_a_bad_setting_and_says_which(self):
        for version in VERSIONS:
            with self.subTest(version=version):
                self.replay({"GPUTAP_SAMPLE_RATE": "often"}, version=version, steps=1)
                self.assertIn("GPUTAP_SAMPLE_RATE", self.stderr)

    def test_files_that_cannot_be_written_are_named(self):
        (self.folder / "file").touch()
        for variable in ("GPUTAP_TRACE", "NCCL_PROFILE_DUMP_FILE"):
            with self.subTest(variable=variable):
                self.replay({variable: "file/below"})
                self.assertIn("file/below", self.stderr)

    def test_disabled_it_writes_nothing(self):
        self.replay({"GPUTAP_ENABLE": "0"})
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_sampling_leaves_the_totals_exact(self):
        truth = self.replay({"GPUTAP_SAMPLE_RATE": "0.1"}, rounds=100)
        row = named(self.report(TRACES)["collectives"], "AllReduce")
        total_ns = truth.ledgers[0]["functions"]["AllReduce"]["gpu_ns"]
        self.assertEqual((row["count"], row["total_ns"]), (100, total_ns))

    def test_each_datatype_has_its_size(self):
        sizes = {"ncclInt8": 1, "Unknown": 1, "ncclUint32": 4, "ncclInt64": 8, "ncclBfloat16": 2}
        for version in (1, 7):
            for datatype, size in sizes.items():
                with self.subTest(version=version, datatype=datatype):
                    self.replay(version=version, datatype=datatype, count=2**33, rounds=1)
                    self.assertEqual(self.report(TRACES)["collectives"][0]["bytes"], size * 2**33)

    @unittest.skipUnless(HIP_STAND_IN.exists(), "there are no HIP headers")
    def test_rccl_ticks_take_their_rate_from_the_loaded_hip_runtime(self):
        for version in (4, 6):
            with self.subTest(version=version):
                truth = self.replay(
                    {"LD_PRELOAD": str(HIP_STAND_IN)},
                    plugin=RCCL_PLUGIN,
                    version=version,
                    tick_ns=10,
                    functions="AllReduce,SendRecv",
                )
                self.assert_exact(self.report(TRACES), truth.ledgers)


class Pools(ReplayCase):
    def dump(self, variables, **options):
        """Gives the events begun in the dump."""
        always = {"NCCL_PROFILE_EVENT_MASK": str(EVERY_BIT), "NCCL_PROFILE_DUMP_FILE": "dump"}
        self.truth = self.replay({**always, **variables}, version=6, rounds=ROUNDS, **options)
        (path,) = self.folder.glob("dump*.json")
        return [event for event in json.loads(path.read_text()) if event.get("ph") == "b"]

    def test_a_dump_replaces_only_a_dump(self):
        self.dump({})
        (path,) = self.folder.glob("dump*.json")
        first = path.read_text()
        self.dump({})
        self.assertNotEqual(path.read_text(), first)

        path.write_text('[\n{"mine": 1}]')
        self.assertEqual(self.dump({}), [])
        self.assertIn(f"{path.name} is not a dump", self.stderr)

    def check_caps(self, kinds, **options):
        whole = Counter(event["cat"] for event in self.dump({}, **options))
        for kind, category in kinds.items():
            with self.subTest(kind=kind):
                events = self.dump({f"NCCL_PROFILE_{kind}_POOL_SIZE": str(POOL)}, **options)
                kept = Counter(event["cat"] for event in events)
                self.assertGreater(whole[category], POOL)
                self.assertEqual(kept[category], POOL)
                for other in set(kinds.values()) - {category}:
                    self.assertEqual(kept[other], whole[other], other)

    def test_each_size_caps_its_own_kind(self):
        kinds = ["GROUP", "GROUP_API", "COLL", "COLL_API", "P2P", "P2P_API", "KERNEL_LAUNCH"]
        kinds = {kind: kind for kind in kinds} | {"PROXY_CTRL": "PROXY"}
        self.check_caps(kinds, functions="Reduce,SendRecv")

    def test_each_size_for_the_copy_engines_caps_its_own_kind(self):
        kinds = {kind: kind for kind in ("CE_COLL", "CE_SYNC", "CE_BATCH")}
        self.check_caps(kinds, functions="AllGather", copy_engine=1)

    def test_work_for_other_processes_is_capped(self):
        def transfers(variables):
            events = self.dump(variables, odd_calls="foreign")
            return sum("Send" in event["name"] or event["cat"] == "NET_SOCK" for event in events)

        # This process has no network transfers of its own.
        self.assertGreater(transfers({}), POOL)
        self.assertEqual(transfers({"NCCL_PROFILE_PROXY_DETACH_POOL_SIZE": str(POOL)}), POOL)

    def test_the_first_are_kept_and_the_report_has_them_all(self):
        events = self.dump({"NCCL_PROFILE_COLL_POOL_SIZE": str(POOL), "GPUTAP_TRACE": "job.gtap"})
        kept = [event["args"]["SeqNum"] for event in events if event["cat"] == "COLL"]
        self.assertEqual(sorted(kept), list(range(POOL)))
        self.assert_exact(self.report("job.gtap"), self.truth.ledgers)

    def test_a_bad_size_is_named_and_caps_nothing(self):
        events = self.dump({"NCCL_PROFILE_COLL_POOL_SIZE": "few"})
        self.assertEqual(sum(event["cat"] == "COLL" for event in events), ROUNDS)
        self.assertIn("NCCL_PROFILE_COLL_POOL_SIZE", self.stderr)
