"""Keeps kernels untraced while an autotuner measures them. It must choose as it does without a
trace, since it may keep its choice for later runs."""

import functools
from contextvars import ContextVar

is_tuning = ContextVar("is_tuning", default=False)


def leave_untraced(tuner: object, method: str) -> None:
    """Does nothing unless the class itself defines the method."""
    if not isinstance(tuner, type) or method not in vars(tuner):
        return
    measure = getattr(tuner, method)

    @functools.wraps(measure)
    def measure_untraced(*arguments: object, **options: object) -> object:
        token = is_tuning.set(True)
        try:
            return measure(*arguments, **options)
        finally:
            is_tuning.reset(token)

    setattr(tuner, method, measure_untraced)
