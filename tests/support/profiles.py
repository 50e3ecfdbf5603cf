"""Made-up PyTorch traces of training and serving jobs. Times are in microseconds."""

import gzip
import json
import random
import subprocess
from itertools import count

from support import BUILD, Case

NCCL = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
CUSTOM = "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 2>(vllm::RankData*, int)"
US = 1000


class Process:
    def __init__(self, rank=0, pid=None, gpu=None):
        self.rank = rank
        self.pid = 500 + rank if pid is None else pid
        self.gpu = rank if gpu is None else gpu
        self.events = []
        self.ids = count(1)

    def add(self, category, name, start, length, pid, tid, arguments):
        where = {"pid": pid, "tid": tid, "ts": start, "dur": length}
        self.events.append({"ph": "X", "cat": category, "name": name, **where, "args": arguments})

    def host(self, name, start, length, category="cpu_op", thread=0, **arguments):
        self.add(category, name, start, length, self.pid, self.pid + thread, arguments)

    def call(self, name, start, length=4, thread=0):
        number = next(self.ids)
        self.host(name, start, length, "cuda_runtime", thread, correlation=number)
        return number

    def work(self, name, start, length, number, gpu=None, stream=7, category="kernel", **more):
        gpu = self.gpu if gpu is None else gpu
        arguments = {"device": gpu, "stream": stream, "correlation": number, **more}
        self.add(category, name, start, length, gpu, stream, arguments)

    def launch(self, name, start, length, at=None, thread=0, **more):
        number = self.call("cudaLaunchKernel", start - 8 if at is None else at, thread=thread)
        self.work(name, start, length, number, **more)

    def kernels(self, part=""):
        return [e for e in self.events if e["cat"] == "kernel" and part in e["name"]]

    def shift(self, us, only=None):
        for event in self.events if only is None else only:
            event["ts"] += us
        return self

    def drop(self, kernels, with_launches=True):
        numbers = {kernel["args"]["correlation"] for kernel in kernels}
        self.events = [
            event
            for event in self.events
            if event["args"].get("correlation") not in numbers
            or not (with_launches or event["cat"] == "kernel")
        ]

    def trace(self, world=2):
        about = {"distributedInfo": {"rank": self.rank, "world_size": world}} if world else {}
        return {**about, "traceEvents": self.events}


def group(ranks=(0, 1), late=1, kernel=NCCL, start=1000, steps=20, seed=None, **arguments):
    """Each step is a product and a collective, for which the others wait 600 us for `late`. With a
    seed, the steps differ in length."""
    chance = random.Random(seed)
    processes = [Process(rank) for rank in ranks]
    for _ in range(steps):
        length = 1000 if seed is None else chance.randrange(1000, 3000)
        for process in processes:
            exchange = 100 if late in (None, process.rank) else 700
            process.launch("gemm", start, length - exchange, gpu=arguments.get("gpu"))
            process.launch(kernel, start + length - exchange, exchange, **arguments)
        start += length
    return processes


def findings(report):
    return {finding["id"]: finding for finding in report["findings"]}


def stragglers(report):
    return sorted(row["rank"] for row in report["findings"] if row["id"] == "straggler")


def waits_us(report):
    return [rank.get("waited_for_ranks_ns", 0) / US for rank in report["ranks"]]


class Profiles(Case):
    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return name

    def write_job(self, processes, world=None, folder="job"):
        for process in processes:
            self.write(f"{folder}/{process.rank}.json", process.trace(world or len(processes)))
        return folder

    def read(self, *processes, world=None, options=()):
        self.jobs = getattr(self, "jobs", 0) + 1
        self.job = self.write_job(processes, world, f"job{self.jobs}")
        return self.report(*options, self.job)

    def text(self, *inputs):
        """The text report, on one line."""
        return " ".join(self.gputap("report", *(inputs or [self.job])).stdout.split())

    def record(self, process):
        """Writes the process as one of gputap's own traces, in which operators are NVTX ranges."""
        lines = [
            f"{e['cat'].replace('cpu_op', 'nvtx')} {e['args'].get('device', 0)} {e['tid']} "
            f"{e['ts'] * US} {e['dur'] * US} {e['args'].get('correlation', 0)} {e['name']}\n"
            for e in sorted(process.events, key=lambda event: event["ts"] + event["dur"])
        ]
        path = self.folder / f"rank-{process.rank}.gtap"
        command = [BUILD / "tests/stream_trace", path, str(process.rank)]
        subprocess.run(command, input="".join(lines), text=True, check=True)
        return path
