"""Every event of a job as a table, which data frame libraries read through Arrow's C interface."""

import ctypes
import importlib
import itertools
import warnings
import weakref
from ctypes import c_void_p, py_object
from typing import Any, NoReturn

from ._library import (
    PREFIX,
    AnyPath,
    TraceOptions,
    TraceWarning,
    check,
    gt,
    libc,
    trace_options,
)

STREAM_BYTES = 5 * ctypes.sizeof(c_void_p)

# A capsule keeps only a pointer to its name, and may outlive this module.
STREAM_NAME = libc.strdup(b"arrow_array_stream")

new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Events:
    """A table with a row for each event. pyarrow, Polars and DuckDB take it as it is.

    `left_out` counts by cause what has no row, and is empty only if the table is complete.
    """

    def __init__(self, options: TraceOptions) -> None:
        self._table = c_void_p()
        check(gt.gt_event_table_read(options, self._table))
        weakref.finalize(self, gt.gt_event_table_free, self._table).atexit = False

        found = (gt.gt_event_table_omission(self._table, index) for index in itertools.count())
        omissions = [pointer.contents for pointer in itertools.takewhile(bool, found)]
        self.left_out: dict[str, int] = {each.cause.decode(): each.count for each in omissions}
        self._omissions = [f"{each.count:,} {each.meaning.decode()}" for each in omissions]

    def __len__(self) -> int:
        return int(gt.gt_event_table_rows(self._table))

    def __repr__(self) -> str:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.left_out.items())
        state = f"left out: {causes}" if causes else "complete"
        return f"<gputap.Events: {len(self):,} rows, {state}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("Events cannot be copied or pickled: use its to_arrow()")

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of all the rows. The protocol lets it ignore `requested_schema`."""
        destroy = ctypes.CDLL(
            str(PREFIX / "lib/gputap/libgputap-python.so")
        ).gt_private_destroy_capsule
        stream = libc.calloc(1, STREAM_BYTES)
        if not stream:
            raise MemoryError
        capsule: object = new_capsule(stream, STREAM_NAME, destroy)
        check(gt.gt_event_table_stream(self._table, stream))
        return capsule

    def to_arrow(self) -> Any:  # noqa: ANN401 (the library is optional)
        """A pyarrow.Table."""
        return importlib.import_module("pyarrow").table(self)

    def to_polars(self) -> Any:  # noqa: ANN401 (the library is optional)
        """A polars.DataFrame."""
        return importlib.import_module("polars").DataFrame(self)

    def to_pandas(self) -> Any:  # noqa: ANN401 (the library is optional)
        """A pandas.DataFrame, by way of pyarrow. Its `attrs` has `left_out`."""
        pandas, pyarrow = map(importlib.import_module, ("pandas", "pyarrow"))

        # By default, a column of integers with a null becomes one of floats, which round.
        def dtype_of(type: object) -> object:
            return None if pyarrow.types.is_dictionary(type) else pandas.ArrowDtype(type)

        frame = self.to_arrow().to_pandas(types_mapper=dtype_of)
        frame.attrs["left_out"] = dict(self.left_out)
        return frame


def events(
    *paths: AnyPath,
    from_ns: int = 0,
    to_ns: int = 0,
    first_step: int | None = None,
    last_step: int | None = None,
    step_name: str | None = None,
) -> Events:
    """The events of any inputs of `gputap report`. With no paths, of this process's trace so far.

    It gives a TraceWarning if the job had events that the traces lack.
    """
    table = Events(trace_options(paths, from_ns, to_ns, first_step, last_step, step_name))
    if table.left_out:
        # Python shows a text only once for each line of code, so the text names the traces.
        inputs = ", ".join(repr(str(path)) for path in paths) or "this process"
        text = f"the events of {inputs} are incomplete: {'; '.join(table._omissions)}"
        warnings.warn(text, TraceWarning, stacklevel=2)
    return table
