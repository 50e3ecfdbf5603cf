"""The inputs in ../shared/traces/jobs, against the values in its expected.json."""

import json

from support import REAL_TRACES, Case, needs_real_traces

JOBS = REAL_TRACES / "jobs"


def value_at(report, path):
    for key in path.split("."):
        report = report[int(key) if key.isdigit() else key]
    return report


@needs_real_traces
class Jobs(Case):
    def test_every_expected_value(self):
        expected = json.loads((JOBS / "expected.json").read_text())
        self.assertTrue(expected)
        for name, values in expected.items():
            with self.subTest(name):
                report = self.report(JOBS / name)
                self.assertEqual({path: value_at(report, path) for path in values}, values)
