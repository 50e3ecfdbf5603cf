"""Files and folders as profilers, servers and merging tools write them."""

import json
import subprocess
from copy import deepcopy

from support import GPUTAP
from support.profiles import CUSTOM, US, Process, Profiles, group, stragglers, waits_us

EPOCH_US = 1_750_000_000_000_000


def metadata(kind, pid, name, tid=0):
    return {"ph": "M", "name": f"{kind}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def relabel(ranks, pid_of):
    return [{**event, "pid": pid_of(p.rank, event["pid"])} for p in ranks for event in p.events]


def front_end(start=0):
    process = Process(pid=77)
    process.host("wait_for_output", start, 90_000, "python_function")
    process.host("aten::empty", start + 10, 5)
    return {"traceEvents": process.events}


class Layouts(Profiles):
    def assert_job(self, *inputs, ranks=2, cycles=1):
        report = self.report(*inputs)
        self.assertEqual([rank["rank"] for rank in report["ranks"]], list(range(ranks)))
        for rank in report["ranks"]:
            gpu = rank["gpu"]
            self.assertEqual((gpu["kernels"], gpu["idle_ns"]), (40 * cycles, 0))
            self.assertEqual(gpu["span_ns"], 20_000 * US * cycles)
            self.assertNotIn("gpu_clock", rank)
        self.assertEqual([row["id"] for row in report["findings"]], ["straggler"])
        self.assertEqual(stragglers(report), [1])
        self.assertEqual(waits_us(report)[:2], [12_000 * cycles, 0])
        self.assertGreater(report["findings"][0]["share"], 0.5)
        return report


class Merged(Layouts):
    def test_each_way_of_labelling_ranks(self):
        ranks = group(range(3))
        numbered = relabel(ranks, lambda rank, pid: 10_000 * rank + pid)
        names = [
            metadata("process", 10_000 * p.rank + pid, f"Rank {p.rank} - {what}")
            for p in ranks
            for pid, what in ((p.pid, "CPU"), (p.gpu, "GPU"))
        ]
        plain = relabel(ranks, lambda rank, pid: pid)
        on_gpu_0 = deepcopy(ranks)
        for process in on_gpu_0:
            for kernel in process.kernels():
                kernel["pid"] = kernel["args"]["device"] = 0

        forms = {
            "SGLang": relabel(ranks, lambda rank, pid: f"[TP{rank:02}] {pid}"),
            "with more axes": relabel(ranks, lambda rank, pid: f"[TP{rank:02}-PP00-EP00] {pid}"),
            "by replica": relabel(ranks, lambda rank, pid: f"[TP00-DP{rank:02}] {pid}"),
            "a prefix": relabel(ranks, lambda rank, pid: f"rank{rank}_{pid}"),
            "a suffix": relabel(ranks, lambda rank, pid: f"{pid} (Rank {rank})"),
            "names first": names + numbered,
            "names last": numbered + names,
            "arguments": [
                {**event, "args": {**event["args"], "rank": p.rank}}
                for p in ranks
                for event in p.events
            ],
            "no labels": plain,
            "no labels, in order of time": sorted(plain, key=lambda event: event["ts"]),
            "no labels, each on GPU 0": relabel(on_gpu_0, lambda rank, pid: pid),
        }
        for form, events in forms.items():
            with self.subTest(form):
                self.assert_job(self.write("all.json", {"traceEvents": events}), ranks=3)
                stated = {**ranks[0].trace(3), "traceEvents": events}
                self.assert_job(self.write("all.json.gz", stated), ranks=3)

    def test_files_joined_end_to_end(self):
        text = "\n".join(json.dumps(process.trace()) for process in group())
        self.assert_job(self.write("all.json", text))

    def test_a_merged_file_beside_the_ranks_own(self):
        ranks = group()
        labelled = relabel(ranks, lambda rank, pid: f"[TP{rank:02}] {pid}")
        plain = relabel(ranks, lambda rank, pid: pid)
        for index, (name, content) in enumerate(
            (
                ("merged-17.trace.json.gz", {"traceEvents": labelled}),
                ("all.json", {**ranks[0].trace(), "traceEvents": labelled}),
                ("merged.json", {"traceEvents": plain}),
                ("combined.json", {"traceEvents": plain}),
                ("whole.json", {**ranks[0].trace(), "traceEvents": plain}),
            )
        ):
            with self.subTest(name):
                for process in ranks:
                    self.write(f"{index}/17-TP-{process.rank}.trace.json.gz", process.trace())
                self.write(f"{index}/{name}", content)
                self.assert_job(str(index))
                self.assertIn(f"{name} is left out", self.gputap("report", str(index)).stderr)

    def test_a_process_with_two_gpus_is_one_rank(self):
        process = Process()
        process.add("Trace", "PyTorch Profiler (0)", 0, 400, "Spans", "PyTorch Profiler", {})
        process.host("aten::mm", 80, 200)
        process.launch("gemm", 100, 100, gpu=0)
        process.launch("gemm", 200, 100, gpu=1, thread=1)
        for events in (process.events, process.events[::-1]):
            (rank,) = self.report(self.write("one.json", events))["ranks"]
            self.assertEqual([gpu["device"] for gpu in rank["gpus"]], [0, 1])


class Cycles(Layouts):
    def test_each_layout(self):
        layouts = {
            "handler": "node_50{rank}.17500000{cycle}0000000000.pt.trace.json",
            "worker": "worker{rank}.17500000{cycle}0000.pt.trace.json.gz",
            "vllm": "dp0_pp0_tp{rank}_dcp0_ep{rank}_rank{rank}.175000{cycle}000.pt.trace.json.gz",
            "sglang": "175000{cycle}000.5-TP-{rank}.trace.json.gz",
            "steps": "trace_rank{rank}_step{cycle}.json",
            "titan": "iteration_{cycle}/rank{rank}_trace.json",
            "by rank": "rank{rank}/step_{cycle}.json",
            "deep": "profiling/traces/step{cycle}/rank_{rank}/trace.json.gz",
        }
        for layout, name in layouts.items():
            for epoch in (0, EPOCH_US):
                with self.subTest(layout, epoch=epoch):
                    folder = f"{layout}{epoch}"
                    for cycle in (8, 9, 10):
                        for process in group(start=epoch + cycle * 10_000_000):
                            path = name.format(rank=process.rank, cycle=cycle)
                            self.write(f"{folder}/{path}", process.trace())
                    report = self.assert_job(folder, cycles=3)
                    self.assertEqual(report["ranks"][0]["import"]["cycles"], 3)
                    self.assertIn("the time between profiling cycles", self.text(folder))

    def test_sglangs_stages_with_their_ranks_only_in_their_names(self):
        for stage, start in (("EXTEND", 1000), ("DECODE", 900_000)):
            for process in group(start=start):
                self.write(f"job/17-TP-{process.rank}-{stage}.trace.json", process.trace(None))
        report = self.assert_job("job", cycles=2)
        self.assertEqual(report["ranks"][1]["import"]["rank_from"], "name")

    def test_cycles_whose_clocks_start_afresh(self):
        for cycle in (5, 10):
            for process in group():
                self.write(f"job/iteration_{cycle}/rank{process.rank}.json", process.trace())
        self.assert_job("job", cycles=2)

    def test_cycles_that_differ_only_in_their_base_time(self):
        for cycle in (1, 2):
            for process in group():
                base = {"baseTimeNanoseconds": (EPOCH_US + cycle * 10**7) * US}
                self.write(f"job/rank{process.rank}.{cycle}.json", base | process.trace())
        self.assert_job("job", cycles=2)

    def test_files_that_are_named_one_by_one(self):
        names = [
            self.write(f"{process.rank}-{start}.json", process.trace())
            for start in (900_000, 1000)
            for process in group(start=start)
        ]
        self.assert_job(*names, cycles=2)

    def test_a_rank_that_lacks_a_cycle(self):
        for cycle in range(3):
            for process in group(start=EPOCH_US + cycle * 10**6)[: 2 if cycle else 1]:
                self.write(f"job/{cycle}/rank{process.rank}.json", process.trace())
        report = self.report("job")
        self.assertEqual((stragglers(report), waits_us(report)), ([1], [24_000, 0]))


class FrontEnds(Layouts):
    def test_one_is_no_rank(self):
        stated = {"distributedInfo": {"rank": 0}, **front_end()}
        for index, (name, content) in enumerate(
            (
                ("node_77.async_llm.1750000000.pt.trace.json.gz", front_end()),
                ("node_77.async_llm.1750000000.pt.trace.json", stated),
                ("api_server.json", front_end()),
                ("node_77.1750000009.pt.trace.json", stated),
                ("server-rank1.json", front_end()),
                ("frontend/node_77.1750000000.pt.trace.json", front_end()),
            )
        ):
            with self.subTest(name):
                for process in group(kernel=CUSTOM):
                    path = f"{index}/rank{process.rank}.1750000000.pt.trace.json"
                    self.write(path, process.trace())
                self.write(f"{index}/{name}", content)
                self.assert_job(str(index))

    def test_one_with_a_workers_rank_is_told_from_another_run_by_its_time(self):
        for process in group(start=EPOCH_US):
            self.write(f"job/{process.rank}.json", process.trace())
        for seconds in (-2, 2):
            server = front_end(EPOCH_US + seconds * 10**6)
            self.write("job/server.json", {"distributedInfo": {"rank": 0}, **server})
            self.assert_job("job")

        later = front_end(EPOCH_US + 3600 * 10**6)
        self.write("job/server.json", {"distributedInfo": {"rank": 0}, **later})
        self.assertEqual(self.report("job")["spans"][0]["name"], "wait_for_output")

    def test_one_anywhere_in_a_merged_file(self):
        ranks = group()
        for process in ranks:
            process.host("aten::mm", 990, 6)
            process.events.sort(key=lambda event: event["ts"])
        for place in range(3):
            for label in ("{pid}", "[TP{rank:02}] {pid}"):
                with self.subTest(place=place, label=label):
                    parts = [
                        relabel([p], lambda rank, pid, at=label: at.format(rank=rank, pid=pid))
                        for p in ranks
                    ]
                    parts.insert(place, front_end()["traceEvents"])
                    events = [event for part in parts for event in part]
                    stated = {**ranks[0].trace(), "traceEvents": events}
                    self.assert_job(self.write("all.json", events))
                    self.assert_job(self.write("all.json", stated))

            texts = [json.dumps(process.trace()) for process in ranks]
            texts.insert(place, json.dumps({"distributedInfo": {"rank": 2}, **front_end()}))
            self.assert_job(self.write("joined.json", "".join(texts)))
        self.assertIn("front end, is left out", self.gputap("report", "joined.json").stderr)

    def test_a_python_thread_with_no_ids_is_not_one(self):
        process = group()[0]
        process.add("python_function", "monitor", 1000, 5000, 0, 0, {})
        report = self.read(process)
        self.assertEqual(len(report["ranks"]), 1)
        self.assertIn("monitor", [row["name"] for row in report["spans"]])

    def test_a_rank_that_uses_no_gpu_dilutes_no_share(self):
        self.write("job/2.json", {"distributedInfo": {"rank": 2}, **front_end()})
        report = self.report(self.write_job(group(), world=3))
        self.assertEqual(report["bottleneck"], "straggler")
        self.assertAlmostEqual(report["findings"][0]["share"], 0.57, 2)

    def test_a_worker_whose_gpu_was_not_traced_is_not_one(self):
        ranks = group()
        ranks[1].drop(ranks[1].kernels(), with_launches=False)
        for process in ranks:
            self.write(f"job/{process.rank}.json", process.trace(world=None))
        merged = self.write("all.json", ranks[0].events + ranks[1].events)
        for report in (self.report("job"), self.report(merged)):
            first = report["findings"][0]
            self.assertEqual((first["id"], first["rank"]), ("incomplete_trace", 1))

    def test_workers_in_a_subfolder_of_the_front_ends(self):
        self.write("job/server.json", {"distributedInfo": {"rank": 0}, **front_end()})
        self.write("job/config.json", {"layers": 3})
        self.write_job(group(), folder="job/workers")
        self.assert_job("job")

    def test_one_is_read_by_itself(self):
        report = self.report(self.write("node_77.async_llm.1.pt.trace.json", front_end()))
        self.assertEqual(len(report["spans"]), 2)


def xla(pid, tid, name, start, length, **arguments):
    where = {"pid": pid, "tid": tid, "ts": start, "dur": length}
    return {"ph": "X", "name": name, **where, "args": arguments}


def jax_trace(metadata_first=True):
    names, events = [metadata("process", 701, "/host:CPU")], [xla(701, 1, "$train.py:9 f", 0, 900)]
    for gpu in (0, 1):
        pid = gpu + 1
        names += [
            metadata("process", pid, f"node /device:GPU:{gpu}"),
            metadata("thread", pid, "Stream #13(Compute)", 13),
            metadata("thread", pid, "Stream #14(MemcpyH2D)", 14),
            metadata("thread", pid, "XLA Ops", 3),
            metadata("thread", pid, "Steps", 4),
        ]
        copy = {"memcpy_details": "kind_src:pinned kind_dst:device size:4096 dest:0 async:1"}
        events += [
            xla(701, 1, "loop_fusion", 90 + 5 * gpu, 4, correlation_id=str(pid)),
            xla(pid, 14, "MemcpyH2D", 50, 50, **copy),
            xla(pid, 13, "loop_fusion", 100, 300, correlation_id=str(pid)),
            xla(pid, 13, "exchange", 400, 200, hlo_op="all-reduce-start.1"),
            xla(pid, 3, "fusion.1", 100, 300),
            xla(pid, 4, "0", 0, 900),
        ]
    return {"traceEvents": [*(names + events if metadata_first else events + names), {}]}


def rocprof_trace(pid=40):
    def record(number, start, end, **more):
        times = {"start_timestamp": 10**12 + start * US, "end_timestamp": 10**12 + end * US}
        return {"thread_id": pid, "correlation_id": {"internal": number}, **times, **more}

    def kernel(number, start, end, symbol, agent):
        about = {"agent_id": {"handle": agent}, "queue_id": {"handle": 1}, "kernel_id": symbol}
        return record(number, start, end, dispatch_info=about, stream_id={"handle": 2})

    copy = {"src_agent_id": {"handle": 10}, "dst_agent_id": {"handle": 11}, "bytes": 64}
    process = {
        "metadata": {"pid": pid},
        "buffer_records": {
            "kernel_dispatch": [kernel(1, 10, 110, 1, 11), kernel(2, 20, 70, 2, 12)],
            "memory_copy": [record(3, 110, 130, **copy)],
            "hip_api": [
                record(number, 5 * number, 5 * number + 2, kind=1, operation=0) for number in (1, 2)
            ],
            "marker_api": [record(4, 0, 9)],
        },
        "agents": [
            {"id": {"handle": 10}, "type": 1},
            {"id": {"handle": 11}, "type": 2, "gpu_index": 0},
            {"id": {"handle": 12}, "type": 2, "gpu_index": 1},
        ],
        "strings": {
            "buffer_records": [{"operations": []}, {"operations": ["hipLaunchKernel"]}],
            "marker_api": [{"key": 4, "value": "forward"}],
        },
        "kernel_symbols": [
            {"kernel_id": 1, "kernel_name": "_Z4gemmv.kd", "formatted_kernel_name": "gemm()"},
            {"kernel_id": 2, "kernel_name": "ncclDevKernel_Generic.kd"},
        ],
    }
    return {"rocprofiler-sdk-tool": [process]}


class OtherTools(Profiles):
    def gpus(self, report):
        keys = ("compute_ns", "exposed_communication_ns", "memory_ns")
        (rank,) = report["ranks"]
        return [tuple(gpu[key] / US for key in keys) for gpu in rank["gpus"]]

    def test_jax(self):
        for name in ("node.trace.json.gz", "perfetto_trace.json.gz"):
            self.write(f"logs/plugins/profile/2026_01_01_10_00_00/{name}", jax_trace())
        report = self.report("logs")
        self.assertEqual(self.gpus(report), [(300, 200, 50)] * 2)
        self.assertEqual(report["loss"]["ignored_events"], 0)
        self.assertEqual(report["ranks"][0]["launch_delay"]["count"], 2)
        self.assertEqual(sum(row["bytes"] for row in report["transfers_by_size"]), 8192)

    def test_jax_with_its_names_anywhere(self):
        events = jax_trace()["traceEvents"][:-1]
        events += [xla(701, 1, "$train.py:9 f", 1000 + at, 1) for at in range(300)]
        for order in (("",), ("thread_name",), ("thread_name", "process_name")):
            late = sorted(events, key=lambda event: event["name"] in order)
            for name in ("node.trace.json.gz", "perfetto_trace.json.gz"):
                self.write(f"logs/{name}", {"traceEvents": late})
            self.assertEqual(self.gpus(self.report("logs")), [(300, 200, 50)] * 2)
            self.assertEqual(self.gpus(self.report(self.write("a", late))), [(300, 200, 50)] * 2)

    def test_jax_with_its_names_last_is_refused_from_a_pipe(self):
        text = json.dumps(jax_trace(metadata_first=False))
        command = [GPUTAP, "report", "/dev/stdin"]
        done = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn("not through a pipe", done.stderr)

    def test_jaxs_hosts_are_compared(self):
        for process in group(seed=5):
            events = [metadata("process", 1, "/device:GPU:0")]
            events += [metadata("thread", 1, "Stream #7(Compute)", 7)]
            events += [
                xla(1, 7, kernel["name"], kernel["ts"] + 7300 * process.rank, kernel["dur"])
                for kernel in process.kernels()
            ]
            for time in (f"09_00_0{process.rank}", f"09_00_3{process.rank}"):
                folder = f"logs/plugins/profile/2026_01_01_{time}"
                self.write(f"{folder}/node{process.rank}.trace.json.gz", events)
        report = self.report("logs")
        self.assertEqual([rank["host"] for rank in report["ranks"]], ["node0", "node1"])
        self.assertEqual((stragglers(report), waits_us(report)), ([1], [12_000, 0]))
        self.assertIn("holds 2 runs", self.gputap("report", "logs").stderr)

    def test_rocprofv3s_processes_are_compared(self):
        for process in group():
            trace = rocprof_trace(40 + process.rank)
            records = trace["rocprofiler-sdk-tool"][0]["buffer_records"]
            models = records["kernel_dispatch"]
            records.clear()
            records["kernel_dispatch"] = [
                models["nccl" in kernel["name"]]
                | {"start_timestamp": kernel["ts"] * US}
                | {"end_timestamp": (kernel["ts"] + kernel["dur"]) * US}
                for kernel in process.kernels()
            ]
            self.write(f"out/{40 + process.rank}_results.json", trace)
        self.assertEqual(waits_us(self.report("out")), [12_000, 0])

    def test_proton(self):
        def stream(tid, start):
            kernel = {"name": "k", "cat": "kernel", "ph": "X", "ts": start, "dur": 100, "tid": tid}
            return json.dumps({"displayTimeUnit": "us", "traceEvents": [kernel]})

        for between in ("", "\n", "\r\n\r\n"):
            text = between.join(stream(tid, 50 * tid) for tid in range(3)) + between
            self.write("job/proton.chrome_trace", text)
            report = self.report("job")
            self.assertEqual(self.gpus(report), [(200, 0, 0)])
            self.assertEqual(len(report["ranks"][0]["streams"]), 3)

    def test_rocprofv3(self):
        report = self.report(self.write("40_results.json", rocprof_trace()))
        self.assertEqual(self.gpus(report), [(100, 0, 20), (0, 50, 0)])
        self.assertEqual(
            [(row["name"], row["gpu_ns"]) for row in report["operators"]], [("forward", 100 * US)]
        )
        self.assertIn("gemm()", [row["name"] for row in report["spans"]])

    def test_rocprofv3_with_a_file_for_each_process(self):
        for pid in (40, 41):
            self.write(f"out/node/{pid}_results.json", rocprof_trace(pid))
        ranks = self.report("out")["ranks"]
        self.assertEqual(
            [(rank["pid"], rank["gpu"]["kernels"]) for rank in ranks], [(40, 2), (41, 2)]
        )

    def test_rocprofv3s_file_cut_off_anywhere(self):
        text = json.dumps(rocprof_trace())
        for size in range(40, len(text), 97):
            (rank,) = self.report(self.write("cut.json", text[:size]))["ranks"]
            self.assertFalse(rank["complete"])
