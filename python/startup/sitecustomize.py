"""`gputap run --kernels` has every Python run this at its start. It imports gputap.triton if the
program imports Triton, and otherwise changes nothing. Any Python 3 must be able to read it."""

import importlib
import os
import sys

from _after_import import after_import  # type: ignore[import-not-found]


def start_tracing(triton: object) -> None:
    try:
        importlib.import_module("gputap.triton")
    except Exception as error:
        os.environ.pop("_GPUTAP_KERNELS", None)  # or each child process would say it again
        sys.stderr.write(
            "gputap: --kernels needs gputap's Python package in " + sys.executable + ", so "
            "Triton's kernels run untraced: " + repr(error) + "\n"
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


del sys.modules["_after_import"]
if "_GPUTAP_KERNELS" in os.environ:
    after_import("triton", start_tracing)
    leave_inductors_launches_to_triton(os.environ["_GPUTAP_KERNELS"])
run_the_hidden_sitecustomize()
