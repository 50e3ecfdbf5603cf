"""Idle time, missing work, clocks that disagree, and hosts that poll."""

from support.profiles import US, Process, Profiles, findings


def loop(steps=20, call="cudaLaunchKernel", wait="cudaDeviceSynchronize"):
    """Each step launches 900 us of work and 20 us more, and waits for them."""
    process = Process()
    for step in range(steps):
        start = 1000 + 1000 * step
        process.host(f"ProfilerStep#{step}", start, 1000, "user_annotation")
        process.work("model", start + 10, 900, process.call(call, start))
        process.launch("sample", start + 912, 20, at=start + 10)
        if wait:
            process.call(wait, start + 20, 920)
    return process


class MissingWork(Profiles):
    def check(self, process, lost, cause):
        process.drop(lost, with_launches=False)
        report = self.read(process)
        self.assertEqual([row["id"] for row in report["findings"]], ["incomplete_trace"])
        self.assertIn(cause, report["findings"][0]["evidence"])
        (rank,) = report["ranks"]
        # The last two steps' work may still have been in the queue.
        self.assertIn(len(lost) - rank["missing_work"]["launches"], range(5))
        if process.kernels():
            path = report["critical_path"]
            self.assertLess(path["parts"]["host_ns"], path["length_ns"] / 5)
        self.assertTrue(self.text().startswith("No verdict: incomplete_trace"))

    def test_graphs_whose_kernels_were_not_recorded(self):
        for call in (
            "cudaGraphLaunch",
            "cudaGraphLaunch_v10000",
            "hipGraphLaunch",
            "cuGraphLaunch",
        ):
            for wait in ("cudaStreamSynchronize", "cudaEventSynchronize", None):
                with self.subTest(call, wait=wait):
                    process = loop(call=call, wait=wait)
                    self.check(process, process.kernels("model")[:-1], "kernels of graphs")

    def test_each_other_cause(self):
        for part, cause in (
            (slice(None), "could not record the GPU at all"),
            (slice(10, None), "buffer probably filled"),
            (slice(None, 20), "still starting"),
            (slice(10, 30), "dropped records"),
        ):
            for wait in ("cudaDeviceSynchronize", "cudaEventSynchronize"):
                with self.subTest(cause, wait=wait):
                    process = loop(wait=wait)
                    self.check(process, process.kernels()[part], cause)

    def test_launches_that_need_no_work(self):
        process = loop(wait=None)
        process.drop(process.kernels()[-2:], with_launches=False)
        process.call("cudaStreamBeginCapture", 5100)
        for start in range(5110, 5200, 10):
            process.call("cudaLaunchKernel", start)
        process.call("cudaStreamEndCapture", 5200)
        process.call("cudaLaunchHostFunc", 6100)
        report = self.read(process)
        self.assertEqual(report["bottleneck"], "computation")
        self.assertNotIn("missing_work", report["ranks"][0])


def replays(recorded, wait="cudaStreamSynchronize", lengths=None, **arguments):
    """Ten replays of a graph of ten kernels, of which `recorded` gives those in the trace. Without
    a wait, the host launches them all at once."""
    process, start = Process(), 1000
    for step in range(10):
        nodes = lengths(step) if lengths else 10
        number = process.call("cudaGraphLaunch", start if wait else 10 * step + 1000)
        for node in recorded(step):
            process.work(f"node{node % 4}", start + 10 + 100 * node, 98, number, **arguments)
        if wait:
            process.call(wait, start + 5, 100 * nodes + 10)
        start += 100 * nodes + (20 if wait else 0)
    return process


class PartialGraphs(Profiles):
    def check(self, process, partial):
        report = self.read(process)
        self.assertEqual([row["id"] for row in report["findings"]], ["incomplete_trace"])
        self.assertIn("only some of the kernels of graphs", report["findings"][0]["evidence"])
        self.assertEqual(report["ranks"][0]["missing_work"]["partial_graphs"], partial)
        self.assertLess(report["ranks"][0]["idle"]["host_ns"], 200 * US)

    def test_replays_that_lack_kernels_which_another_has(self):
        for part in ((0, 1), (8, 9), (0, 9), (1, 4, 7)):
            for wait in ("cudaStreamSynchronize", "hipEventSynchronize", None):
                with self.subTest(part, wait=wait):
                    self.check(replays(lambda step, p=part: p if step % 9 else range(10), wait), 8)

    def test_replays_that_all_lack_their_ends(self):
        self.check(replays(lambda step: (0, 1)), 10)

    def test_replays_of_which_none_is_whole(self):
        parts = ((0, 1, 2, 4, 5, 9), (0, 4, 9), (3, 7))
        self.check(replays(lambda step: parts[step % 3]), 10)

    def test_a_graphs_id_shows_it_where_the_host_does_not_wait(self):
        for arguments, bottleneck in (
            ({"graph id": 3}, "incomplete_trace"),
            ({}, "gpu_underutilized"),
        ):
            process = replays(lambda step: (0, 1) if step else range(10), **arguments)
            process.events = [e for e in process.events if "Synchronize" not in e["name"]]
            self.assertEqual(self.read(process)["bottleneck"], bottleneck)

    def test_smaller_graphs_and_branches_lack_nothing(self):
        def length(step):
            return 3 if step % 2 else 10

        for arguments in ({}, {"graph id": 3}):
            for wait in ("cudaStreamSynchronize", None):
                process = replays(lambda step: range(length(step)), wait, length, **arguments)
                self.assertNotIn("missing_work", self.read(process)["ranks"][0])


class Clocks(Profiles):
    def test_a_shift_either_way_is_corrected(self):
        for wait in ("cudaDeviceSynchronize", "hipStreamSynchronize", "cudaEventSynchronize"):
            for shift in (-400_000, -300, 300, 5_500, 400_000):
                with self.subTest(wait, shift=shift):
                    process = loop(wait=wait)
                    if "Stream" in wait:
                        process.launch("beside", 900, 10, stream=9)
                    wall_ns = self.read(process)["ranks"][0]["wall_ns"]
                    report = self.read(process.shift(shift, process.kernels()))
                    self.assertAlmostEqual(report["ranks"][0]["wall_ns"], wall_ns, delta=10 * US)
                    moved_ns = report["ranks"][0]["gpu_clock"]["shift_ns"]
                    self.assertAlmostEqual(moved_ns, -shift * US, delta=10 * US)
                    path = report["critical_path"]
                    self.assertGreater(path["parts"]["compute_ns"], 0.9 * path["length_ns"])
                    self.assertIn("clock contradicted the host's", self.text())

    def test_a_drift_is_flagged(self):
        process = loop()
        for index, kernel in enumerate(process.kernels()):
            kernel["ts"] += 60 * (index // 2)
        report = self.read(process)
        self.assertEqual(report["findings"][0]["id"], "clock_mismatch")
        self.assertNotIn("launch_delay", report["ranks"][0])

    def test_a_sound_trace_is_left_alone(self):
        ahead = Process()
        for step in range(20):
            ahead.launch("model", 2000 + 1000 * step, 998, at=1050 + 1000 * step)
            ahead.call("cudaEventSynchronize", 1060 + 1000 * step, 945)
        for process in (loop(), loop(wait="cudaEventSynchronize"), ahead):
            self.assertNotIn("gpu_clock", self.read(process)["ranks"][0])


class Idle(Profiles):
    def test_a_long_gap_before_work_that_was_launched_in_time(self):
        for gap, said in ((3000, "3.00 ms"), (463_000, "463 ms")):
            process = Process()
            process.launch("first", 100, 4000)
            process.launch("second", 4100 + gap, 4000, at=110)
            report = self.read(process)
            self.assertEqual(report["bottleneck"], "gpu_underutilized")
            self.assertIn(f"gap lasts {said}, before second", report["findings"][0]["evidence"])
            self.assertEqual(report["ranks"][0]["idle_gaps"][0]["cause"], "queued")

    def test_the_advice_follows_what_held_the_work(self):
        pipeline, graph = Process(), Process()
        for step in range(6):
            pipeline.launch("layer", 100 + 1000 * step, 1000, at=5 * step, gpu=step % 2)
        number = graph.call("cudaGraphLaunch", 0)
        for step in range(6):
            graph.work("node", 100 + 3000 * step, 1000, number)
        for process, advice in ((pipeline, "another GPU or stream"), (graph, "part of a graph")):
            self.assertIn(advice, findings(self.read(process))["gpu_underutilized"]["advice"])

    def test_idle_time_of_several_causes_adds_up_to_a_finding(self):
        process, now = Process(), 100
        for _ in range(20):
            for gap, is_queued in ((150, False), (250, False), (250, True)):
                process.launch("k", now + gap, 450, at=now - 100 if is_queued else None)
                now += gap + 450
        self.assertAlmostEqual(findings(self.read(process))["gpu_underutilized"]["share"], 0.32, 2)

    def test_a_step_that_starts_by_loading_its_input(self):
        process = Process()
        process.host("ProfilerStep#1", 0, 10_000, "user_annotation")
        process.host("data.py(7): decode", 10, 6980, "python_function")
        process.launch("gemm", 7000, 3000)
        finding = self.read(process)["findings"][0]
        self.assertEqual(
            (finding["id"], finding["site"], finding["cost_ns"], finding["share"]),
            ("gpu_underutilized", "data.py(7): decode", 7000 * US, 0.7),
        )

    def test_the_host_is_not_blamed_for_work_from_before_the_trace(self):
        process = Process()
        for index in range(100):
            process.work("old", 100 + 110 * index, 100, next(process.ids))
        process.call("cudaDeviceSynchronize", 50, 11_050)
        process.launch("new", 11_120, 100)
        report = self.read(process)
        self.assertLess(report["critical_path"]["parts"]["host_ns"], 50 * US)
        self.assertLess(sum(row["ns"] for row in report["ranks"][0]["idle_by_host_span"]), 50 * US)


class Polling(Profiles):
    def path_share(self, process, part):
        path = self.read(process)["critical_path"]
        return path["parts"][part] / path["length_ns"]

    def steps(self, pause, work=5000):
        process = Process()
        for start in range(100, 50_000, 5040):
            process.launch("gemm", start, work)
            pause(process, start)
        return process

    def test_a_host_that_polls_is_waiting_for_the_gpu(self):
        def queries(process, start):
            for at in range(start, start + 5010, 50):
                process.call("cudaEventQuery", at, 2)

        for form, pause in {
            "memory": lambda process, start: None,
            "in an operator": lambda process, start: process.host("deep_ep::wait", start, 5020),
            "in Python": lambda p, start: p.host("a.py(1): spin", start, 5020, "python_function"),
            "queries": queries,
        }.items():
            with self.subTest(form):
                self.assertGreater(self.path_share(self.steps(pause), "compute_ns"), 0.95)

    def test_a_host_that_is_slower_than_the_gpu_is_not(self):
        process = self.steps(lambda process, start: process.host("load", start, 5020), work=3000)
        self.assertGreater(self.path_share(process, "host_ns"), 0.9)
