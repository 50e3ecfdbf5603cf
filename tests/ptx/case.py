"""Building a CUDA program, and running it on the stand-in."""

from support import CUDA_STAND_IN, LIBRARY, ROOT, Case


class OnTheStandIn(Case):
    def run_there(self, *command, **options):
        return self.run_program(
            *command, LD_LIBRARY_PATH=f"{CUDA_STAND_IN}:{LIBRARY.parent}", **options
        )

    def build(self, nvcc, source, *flags, target=90):
        includes = [f"-I{ROOT}/include", f"-I{ROOT}/kernels"]
        ptx = [f"-gencode=arch=compute_{target},code=compute_{target}", "--no-compress"]
        self.run_program(nvcc, *ptx, *includes, *flags, "-c", ROOT / source, "-o", "program.o")
        self.run_program("c++", "program.o", LIBRARY, *CUDA_STAND_IN.glob("libcuda*"))

    def assert_lossless(self, report):
        self.assertEqual([report["loss"][kind] for kind in ("dropped", "invalid")], [0, 0])
        self.assertEqual((report["loss"]["unclaimed"], report["open_spans"]), (0, []))
