"""Ranks whose clocks are seconds apart, as on different machines."""

from concurrent.futures import ThreadPoolExecutor

from support import SHIFTED_CLOCK
from support.mpi import MPI_JOB, MPI_LIBRARY, MpiCase, findings, needs_mpi

SECOND = 10**9
PRELOAD = f"{SHIFTED_CLOCK}:{MPI_LIBRARY}"


def shifted(*seconds):
    return [{"TEST_CLOCK_SHIFT_NS": round(shift * SECOND)} for shift in seconds]


@needs_mpi
class Clocks(MpiCase):
    def assert_offsets(self, report, each, ranks):
        self.assertEqual([row["rank"] for row in report["ranks"]], ranks)
        for row in report["ranks"][1:]:
            clock = row["clock"]
            true_ns = each[0]["TEST_CLOCK_SHIFT_NS"] - each[row["rank"]]["TEST_CLOCK_SHIFT_NS"]
            self.assertEqual(clock["source"], "mpi")
            self.assertLessEqual(abs(clock["offset_ns"] - true_ns), clock["error_ns"], row)
            self.assertLess(clock["error_ns"], SECOND / 4, row)

    def test_the_late_rank_is_the_straggler_though_its_clock_is_the_earliest(self):
        each = shifted(3, 7.5, 0, 12.25)
        report = self.trace("late_rank", LD_PRELOAD=PRELOAD, each=each)
        self.assert_offsets(report, each, [0, 1, 2, 3])
        self.assertEqual(findings(report, "straggler")[0]["rank"], 2)

    def test_ranks_that_do_not_trace_still_pass_the_time_on(self):
        # Rank 1 is the parent of 3 and 5, and rank 2 of 6.
        each = shifted(5, 1, 9, 2, 14, 0.5, 20)
        each[1]["GPUTAP_ENABLE"] = 0
        each[2]["GPUTAP_SAMPLE_RATE"] = "nonsense"
        done = self.mpirun(MPI_JOB, LD_PRELOAD=PRELOAD, GPUTAP_TRACE="own/%r.gtap", each=each)

        self.assertIn("not tracing", done.stderr)
        self.assert_offsets(self.report("own"), each, [0, 3, 4, 5, 6])

    def test_ranks_that_lack_the_library_hang_nobody(self):
        """The two jobs run together, since each waits a while for the absent ranks."""

        def run(traced):
            each = [{"LD_PRELOAD": MPI_LIBRARY} if rank in traced else {} for rank in range(4)]
            trace = f"{traced[0]}/%r.gtap"
            self.mpirun(MPI_JOB, "collectives", "messages", GPUTAP_TRACE=trace, each=each)
            return [row["rank"] for row in self.report(str(traced[0]))["ranks"]]

        with ThreadPoolExecutor() as pool:
            self.assertEqual(list(pool.map(run, ([0, 1], [1, 2]))), [[0, 1], [1, 2]])
