"""Launches the function that cute_cases.py exported: cute_exported.py FOLDER [OTHER_SITE].

It prints the number of steps that were traced.
"""

import sys

from cutlass import cute

import gputap
from dsls.cute_cases import BLOCKS, THREADS, device_spans, enter_device, pointer, read_results

for name in sys.argv[2:]:
    gputap.register_site(name)

out = enter_device(0)
launch = cute.runtime.load_module(f"{sys.argv[1]}/launch.o").launch

with gputap.tracing():
    launch(pointer(out), 5, 2)
    assert read_results(out) == [5] * BLOCKS * THREADS + [7]
    gputap.flush()
    print(
        {name: row["count"] for name, row in device_spans(gputap.statistics()).items()}.get("step")
    )
