"""A CUDA program whose waits for the GPU fail."""

import json

from support import CUDA_STAND_IN
from support.inject import PROGRAMS, TRACES, InjectCase, needs


@needs("profiled_job", "CUPTI")
class GpuFault(InjectCase):
    def trace(self, error):
        variables = {"LD_LIBRARY_PATH": CUDA_STAND_IN, "STAND_IN_CUPTI_WAIT_ERROR": error}
        self.run_traced(PROGRAMS / "profiled_job", "cuda", "before", "after", **variables)
        return self.report(TRACES)

    def test_the_fault_is_the_primary_finding_and_the_doctor_has_it(self):
        findings = self.trace("700")["findings"]
        evidence = "A kernel accessed an illegal address: cudaStreamSynchronize returned error 700."
        self.assertEqual([row["id"] for row in findings].count("gpu_fault"), 1)
        self.assertEqual((findings[0]["id"], findings[0]["evidence"]), ("gpu_fault", evidence))
        self.assertRegex(self.gputap("report", TRACES).stdout, r"\AThe job has a fault: gpu_fault")

        diagnosis = json.loads(self.gputap("doctor", "--json", TRACES, status=1).stdout)
        self.assertFalse(diagnosis["healthy"])

    def test_another_error_is_no_fault(self):
        self.assertNotIn("gpu_fault", [row["id"] for row in self.trace("709")["findings"]])
