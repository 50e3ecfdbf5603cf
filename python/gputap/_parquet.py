"""The part of `gputap export --format parquet` that runs in Python, started by that command."""

import importlib
import os
import signal
import sys
from types import ModuleType

from ._events import Events
from ._library import Error, TraceOptions, c_path, c_strings

# The command takes 1 to mean that a package is missing.
EXIT_UNUSABLE = 2


def write(arrow: ModuleType, parquet: ModuleType, events: Events) -> None:
    batches = arrow.RecordBatchReader.from_stream(events)
    names = [field.name for field in batches.schema if arrow.types.is_dictionary(field.type)]
    times = {name: "DELTA_BINARY_PACKED" for name in ("start_ns", "id")}
    with parquet.ParquetWriter(
        sys.stdout.buffer,
        batches.schema,
        compression="zstd",
        use_dictionary=names,
        column_encoding=times,
    ) as writer:
        for batch in batches:
            writer.write_batch(batch)

        # A later export replaces only a file that has this key.
        writer.add_key_value_metadata({"gputap.export": "events"})
    sys.stdout.buffer.flush()


def main() -> None:
    """Writes to stdout. It takes the window's four numbers, the step's name, and inputs."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        arrow, parquet = map(importlib.import_module, ("pyarrow", "pyarrow.parquet"))
    except ImportError as error:
        sys.exit(f"gputap: {sys.executable}: {error}")

    window, step_name, *paths = sys.argv[1:]
    from_ns, to_ns, first_step, last_step = map(int, window.split())
    options = TraceOptions(
        paths=c_strings([c_path(path) for path in paths]),
        path_count=len(paths),
        from_ns=from_ns,
        to_ns=to_ns,
        first_step=first_step,
        last_step=last_step,
        step_name=os.fsencode(step_name) or None,
    )
    try:
        events = Events(options)
        for omission in events._omissions:
            print(f"gputap: the table is incomplete: {omission}", file=sys.stderr)
        write(arrow, parquet, events)
    except (Error, OSError, MemoryError) as error:
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(error))
        print(f"gputap: {text or 'out of memory'}", file=sys.stderr, flush=True)
        os._exit(EXIT_UNUSABLE)  # Python would try to flush stdout again
