"""spin's exhaustive searches of lane.pml, and of the faults that it can plant."""

import re
import shutil
import unittest
from pathlib import Path

from support import Case

MODEL = Path(__file__).resolve().with_name("lane.pml")


def bounds(tickets, second_tickets=None, refusals=0, reopenings=0, by_chunk=True):
    return [
        f"-DTICKETS={tickets}",
        f"-DSECOND_TICKETS={second_tickets or tickets}",
        f"-DREFUSALS={refusals}",
        f"-DREOPENINGS={reopenings}",
        *(["-DBY_CHUNK"] if by_chunk else []),
    ]


# One search of everything would be far too large. The fifth ticket is the first to reuse a chunk,
# and the twelfth ends the third use of one from the queue. A refusal makes a use long, and two in a
# row drop a record.
EVERY_STEP = bounds(tickets=5, by_chunk=False)
EVERY_STEP_OF_A_GAP = bounds(tickets=2, refusals=1, reopenings=1, by_chunk=False)
RACE_WITH_DROPS = bounds(tickets=6, refusals=2)
RACE_WITH_REOPENING = bounds(tickets=6, reopenings=1)
THREE_USES = bounds(tickets=12, second_tickets=1, refusals=2)
REOPENING_IN_GAPS = bounds(tickets=2, refusals=3, reopenings=2)

# What the verifier says of each assertion.
OVERWRITTEN = r"\(unread\["
OVERFLOWED = r"\(cursor<"
STALE_OR_TORN = r"\(landed_halves=="
TWO_HOLDERS = r"\(holder\["
MISCOUNTED = r"\(undelivered\["
HELD_UP = r"\(stopped_lanes=="

# Each is planted in a search that passes without it.
FAULTS = {
    "ONE_HALF": (EVERY_STEP, STALE_OR_TORN),
    "SAME_LAP": (EVERY_STEP, STALE_OR_TORN),
    "NO_CLEARING": (THREE_USES, STALE_OR_TORN),
    "NO_RESERVE": (RACE_WITH_DROPS, OVERWRITTEN),
    "RESERVE_ONE_SHORT": (RACE_WITH_DROPS, f"{OVERWRITTEN}|{TWO_HOLDERS}"),
    "RATIONING_IGNORED": (RACE_WITH_DROPS, OVERWRITTEN),
    "CLOSE_FORGETS_RATIONING": (RACE_WITH_REOPENING, f"{OVERWRITTEN}|{TWO_HOLDERS}"),
    "CLOSE_WITHOUT_RELEASE": (REOPENING_IN_GAPS, MISCOUNTED),
    "CLAIM_WITHOUT_ROOM": (REOPENING_IN_GAPS, OVERFLOWED),
    "IMPATIENT_AUDIT": (EVERY_STEP, TWO_HOLDERS),
    "HANG_WITH_A_TICKET": (EVERY_STEP, HELD_UP),
}


@unittest.skipUnless(shutil.which("spin"), "there is no spin")
class Lane(Case):
    def search(self, flags, optimisation="-O1"):
        """Returns the verifier's output, and its count of errors."""
        shutil.copy(MODEL, self.folder)
        self.run_program("spin", *flags, "-a", MODEL.name)
        self.run_program("cc", optimisation, "-w", "-DSAFETY", "-DNOREDUCE", "pan.c", "-o", "pan")
        output = self.run_program("./pan", "-w22").stdout
        return output, int(re.search(r"errors: (\d+)", output)[1])

    def assert_nothing_goes_wrong(self, flags):
        output, errors = self.search(flags)
        self.assertEqual(errors, 0, output)
        self.assertNotRegex(output, "Search not completed|depth too small")
        return output

    def test_two_lanes_share_the_pool_in_any_order_of_their_steps(self):
        self.assert_nothing_goes_wrong(EVERY_STEP)

    def test_a_gap_and_a_reopening_hold_in_any_order_of_their_steps(self):
        self.assert_nothing_goes_wrong(EVERY_STEP_OF_A_GAP)

    def test_drops_are_counted_while_both_lanes_race_for_chunks(self):
        self.assert_nothing_goes_wrong(RACE_WITH_DROPS)

    def test_a_lane_stays_rationed_from_one_writer_to_the_next(self):
        self.assert_nothing_goes_wrong(RACE_WITH_REOPENING)

    def test_a_chunk_is_used_long_short_and_long_beside_a_hung_writer(self):
        self.assert_nothing_goes_wrong(THREE_USES)

    def test_lanes_close_and_open_in_gaps(self):
        output = self.assert_nothing_goes_wrong(REOPENING_IN_GAPS)
        self.assertRegex(output, r"unreached in proctype writers\s+\(0 of")

    def test_each_broken_rule_is_found(self):
        for fault, (flags, assertion) in FAULTS.items():
            with self.subTest(fault):
                output, errors = self.search([*flags, f"-DFAULT_{fault}"], "-O0")
                self.assertEqual(errors, 1, output)
                self.assertRegex(output, rf"assertion violated \(?({assertion})")
