"""gputap.triton and `gputap run --kernels`, with the oldest Triton that gputap knows."""

from dsls import triton_programs
from dsls.triton_programs import HERE, Launching
from support import OLDEST_TRITON, needs_triton


@needs_triton
class Oldest(Launching, triton_programs.Programs):
    TRITON = OLDEST_TRITON

    def test_the_compiled_code(self):
        self.python(HERE / "triton_compiled.py")
