"""What a writer waits for: its dependent round trips to memory, as the harness counts them."""

import json
from collections import Counter, defaultdict

from ptx.case import OnTheStandIn
from support import CUDA, CUDA_12, needs_cuda, needs_cuda_12

# As in round_trips.cu.
START, OPEN, SPAN, BEGIN_END, TURN, BURST, CLOSE = range(1, 8)
CHAIN, TOGETHER, BRANCHES, PREDICATE, UNUSED, RELEASE, POLLS = range(1, 8)

SMS = 132


class EachCompiler:
    target = 90

    def sections(self, *arguments, **variables):
        """The last launch's."""
        self.run_there(
            "./a.out",
            *map(str, arguments),
            STAND_IN_TRIPS="trips.json",
            STAND_IN_H100="1",
            GPUTAP_TRACE="trips.gtap",
            GPUTAP_SAMPLE_RATE="0",
            **variables,
        )
        lines = [json.loads(line) for line in (self.folder / "trips.json").read_text().splitlines()]
        return [line for line in lines if line["launch"] == lines[-1]["launch"]]

    def planted_counts_are_found(self):
        found = {
            line["section"]: (line["device"], line["host"], line["host_reads"])
            for line in self.sections()
        }
        known = {
            CHAIN: (3, 1, 1),
            TOGETHER: (1, 0, 0),
            BRANCHES: (2, 1, 1),
            PREDICATE: (1, 0, 0),
            UNUSED: (0, 0, 0),
            RELEASE: (0, 1, 0),
            POLLS: (0, 0, 5),
        }
        self.assertEqual(found, known)

    def the_common_path_stays_in_device_memory(self, blocks, rounds, searches=0):
        """With a timer that all but stands still nobody is elected, so every path is common."""
        trips = defaultdict(Counter)
        still = {"STAND_IN_DRIFT_PPM": "-999999", "GPUTAP_LANE_RECORDS": "64"}
        for line in self.sections(blocks, rounds, 0, **still):
            self.assertEqual((line["host"], line["host_reads"]), (0, 0), line)
            trips[line["section"]][line["device"]] += 1

        self.assertGreaterEqual(trips[OPEN][1] + trips[OPEN][2], blocks - searches)
        self.assertEqual(trips[CLOSE], {0: blocks})
        self.assertEqual(trips[TURN], {0: blocks * rounds})

        # Those that wait at all are the refills.
        macros = trips[SPAN] + trips[BEGIN_END] + trips[BURST]
        self.assertIn(max(macros), (1, 2))
        self.assertGreater(macros[0], 0.75 * macros.total())

    def the_host_is_read_by_time(self, blocks, spans, **variables):
        lines = self.sections(blocks, 0, spans, **variables)
        self.assert_lossless(self.report("trips.gtap"))

        ticks = [line["ticks"] for line in lines]
        reads = sum(line["host_reads"] for line in lines)
        elapsed_us = (max(ticks) - min(ticks)) / 1000
        print(f"{blocks} blocks of {spans} spans: {reads} reads in {elapsed_us:.0f} us")
        self.assertGreater(reads, 0)
        self.assertLessEqual(reads, elapsed_us / 100)

    def test_writers_wait_for_little(self):
        self.build(self.nvcc(), "tests/ptx/round_trips.cu", target=self.target)
        with self.subTest("the counter finds what was planted"):
            self.planted_counts_are_found()
        with self.subTest("resident blocks take the common path"):
            self.the_common_path_stays_in_device_memory(SMS, rounds=20)
        with self.subTest("so do more short blocks than there are lanes"):
            # Now and then, one may meet the block whose own lane it tries.
            self.the_common_path_stays_in_device_memory(15_000, rounds=1, searches=150)
        with self.subTest("frequent refills read the host by time"):
            self.the_host_is_read_by_time(SMS, 1000, GPUTAP_LANE_RECORDS="64")
        with self.subTest("frequent claims read the host by time"):
            self.the_host_is_read_by_time(10_000, 1)


@needs_cuda
class Cuda(EachCompiler, OnTheStandIn):
    def nvcc(self):
        return CUDA[0]


@needs_cuda
class CudaForSm100(Cuda):
    target = 100


@needs_cuda_12
class Cuda12(EachCompiler, OnTheStandIn):
    def nvcc(self):
        return CUDA_12 / "bin/nvcc"
