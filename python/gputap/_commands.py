"""`gputap export` and `gputap diff` as functions. Each runs the command that the package holds."""

import json
import os
import shlex
import subprocess
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ._library import PREFIX, AnyPath, Error, TraceWarning

EXIT_REGRESSION = 1


def as_argument(path: AnyPath) -> str:
    """A path that the command cannot take for an option, or for stdout."""
    text = os.fsdecode(path)
    return f"./{text}" if text.startswith("-") else text


def as_options(values: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value is not None]


def window_options(
    from_ns: int, to_ns: int, first_step: int | None, last_step: int | None, step_name: str | None
) -> list[str]:
    steps = ":".join("" if step is None else str(step) for step in (first_step, last_step))
    return as_options(
        {
            "from": f"{from_ns}ns" if from_ns else None,
            "to": f"{to_ns}ns" if to_ns else None,
            "steps": None if steps == ":" else steps,
            "step-name": step_name,
        }
    )


def run(*arguments: str) -> bytes:
    """Returns the command's output. What it says on stderr becomes warnings, or the error."""
    done = subprocess.run(
        [PREFIX / "bin/gputap", *arguments],
        env={"GPUTAP_PYTHON": sys.executable, **os.environ},
        capture_output=True,
    )
    lines = done.stderr.decode(errors="replace").splitlines()
    said = [line.removeprefix("gputap: ") for line in lines if not line.startswith("usage: ")]
    if done.returncode not in (0, EXIT_REGRESSION):
        raise Error("\n".join(said) or f"gputap {arguments[0]} ended with {done.returncode}")

    if said:
        text = "\n".join([shlex.join(["gputap", *arguments]), *said])
        warnings.warn(text, TraceWarning, stacklevel=3)
    return done.stdout


def export(
    *paths: AnyPath,
    output: AnyPath,
    format: Literal["chrome", "perfetto", "prometheus", "parquet", "sqlite", "html"] | None = None,
    from_ns: int = 0,
    to_ns: int = 0,
    first_step: int | None = None,
    last_step: int | None = None,
    step_name: str | None = None,
) -> None:
    """What `gputap export` does or, for the format "html", `gputap report --html`."""
    if format is None and os.fsdecode(output).lower().endswith(".html"):
        format = "html"
    command = (
        ["report", "--html"]
        if format == "html"
        else ["export", *as_options({"format": format}), "-o"]
    )
    window = window_options(from_ns, to_ns, first_step, last_step, step_name)
    run(*command, as_argument(output), *window, *map(as_argument, paths))


def runs_of(side: AnyPath | Iterable[AnyPath]) -> list[str]:
    paths = [side] if isinstance(side, str | os.PathLike) else side
    return [as_argument(path) for path in paths]


def diff(
    before: AnyPath | Iterable[AnyPath],
    after: AnyPath | Iterable[AnyPath],
    *,
    threshold_percent: float | None = None,
    host_threshold_percent: float | None = None,
    min_share_percent: float | None = None,
    from_ns: int = 0,
    to_ns: int = 0,
    first_step: int | None = None,
    last_step: int | None = None,
    step_name: str | None = None,
) -> dict[str, Any]:
    """What `gputap diff --json` prints. Each side is one run, or several."""
    options = as_options(
        {
            "threshold": threshold_percent,
            "host-threshold": host_threshold_percent,
            "min-share": min_share_percent,
        }
    )
    options += window_options(from_ns, to_ns, first_step, last_step, step_name)
    parsed: dict[str, Any] = json.loads(
        run("diff", "--json", *options, *runs_of(before), "--vs", *runs_of(after))
    )
    return parsed
