"""Running `gputap doctor` on a job's traces."""

import json

from support import Case


def blamed(diagnosis):
    return [(culprit["rank"], culprit["cause"]) for culprit in diagnosis["culprits"]]


class DoctorCase(Case):
    def doctor(self, traces, status=1, **variables):
        """Also checks that the report agrees."""
        done = self.gputap("doctor", "--json", traces, status=status, **variables)
        diagnosis = json.loads(done.stdout)
        report = json.loads(self.gputap("report", "--json", traces, **variables).stdout)
        self.assertEqual(
            diagnosis["findings"],
            [row for row in report["findings"] if row["id"] in ("hang", "collective_mismatch")],
        )
        self.assertEqual(diagnosis["healthy"], status == 0)
        return diagnosis

    def assert_healthy(self, traces):
        diagnosis = self.doctor(traces, status=0)
        for key in ("culprits", "findings", "chain", "died_first"):
            self.assertFalse(diagnosis[key], key)
        return diagnosis
