"""`gputap run --kernels` has every Python run this at its start. It imports gputap.triton if the
program imports Triton, and otherwise changes nothing. Any Python 3 must be able to read it."""

import importlib
import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every process's start
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class AfterTriton:
    """Finds Triton as the other finders would, and adds a step to the end of its import."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "triton":
            return None

        others = (finder for finder in sys.meta_path if finder is not self)
        specs = (f.find_spec(name, path, target) for f in others if hasattr(f, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.loader and spec.origin:
            execute = spec.loader.exec_module

            def execute_and_trace(module: "ModuleType") -> None:
                execute(module)
                if module.__name__ == "triton":
                    start_tracing()

            spec.loader.exec_module = execute_and_trace  # type: ignore[method-assign]
        return spec


def start_tracing() -> None:
    try:
        importlib.import_module("gputap.triton")
    except Exception as error:
        sys.stderr.write(
            "gputap: --kernels needs gputap's Python package in " + sys.executable + ", so Triton's "
            "kernels run untraced: " + repr(error) + "\n"
        )


def leave_inductors_launches_to_triton(patterns: str) -> None:
    """torch.compile launches the kernels that it writes, triton_*, where gputap cannot see them."""
    for pattern in filter(None, patterns.split(",")):
        fixed = pattern.replace("?", "*").replace("[", "*").split("*")[0]
        if "triton_".startswith(fixed[: len("triton_")]):
            os.environ.setdefault("TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER", "0")


def run_the_hidden_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]

    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.meta_path.insert(0, AfterTriton())
leave_inductors_launches_to_triton(os.environ.get("_GPUTAP_KERNELS", ""))
run_the_hidden_sitecustomize()
