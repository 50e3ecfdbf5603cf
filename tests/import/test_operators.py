"""GPU time by operator, the names of the host's time, memory and small kernels."""

import re

from support import named
from support.profiles import US, Process, Profiles, findings


def inputs(dims, values=(), kind="c10::BFloat16"):
    return {
        "Input Dims": dims,
        "Input type": [kind if shape else "Scalar" for shape in dims],
        **({"Concrete Inputs": list(values)} if values else {}),
    }


def nested():
    process = Process()
    for start in (0, 1000):
        process.host("layer", start, 200, "user_annotation")
        process.host("aten::linear", start + 10, 100)
        process.host("aten::mm", start + 20, 30, **inputs([[64, 32], [32, 16 + start]]))
        process.launch("gemm", start + 300, 100, at=start + 30)
        process.launch("bias", start + 400, 10, at=start + 70)
        process.host("MmBackward0", start + 20, 30, thread=1)
        process.launch("gemm", start + 500, 40, at=start + 40, thread=1)
    return process


class Operators(Profiles):
    def test_self_time_is_the_work_that_it_launched_itself(self):
        for report in (self.read(nested()), self.report(self.record(nested()))):
            self.assertEqual(
                [
                    (r["name"], r["count"], r["self_gpu_ns"], r["gpu_ns"])
                    for r in report["operators"]
                ],
                [
                    ("aten::mm", 2, 200 * US, 200 * US),
                    ("MmBackward0", 2, 80 * US, 80 * US),
                    ("aten::linear", 2, 20 * US, 220 * US),
                    ("layer", 2, 0, 220 * US),
                ],
            )
            self.assertEqual(named(report["spans"], "aten::linear")["self_ns"], 2 * 66 * US)

    def test_each_shape_has_a_row(self):
        shapes = named(self.read(nested())["operators"], "aten::mm")["shapes"]
        self.assertEqual(
            {row["input_dims"]: (row["count"], row["flops"]) for row in shapes},
            {f"[[64, 32], [32, {n}]]": (1, 2 * 64 * 32 * n) for n in (16, 1016)},
        )

    def test_recursion_counts_once(self):
        process = Process()
        process.host("aten::sum", 0, 100)
        process.host("aten::sum", 10, 50)
        process.launch("reduce", 200, 30, at=20)
        (row,) = self.read(process)["operators"]
        self.assertEqual((row["count"], row["self_gpu_ns"], row["gpu_ns"]), (2, 30 * US, 30 * US))

    def test_rates(self):
        image, weight, result = [2, 3, 32, 32], [8, 3, 3, 3], [2, 8, 16, 16]
        geometry = ["[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1"]
        convolution = 2 * (2 * 8 * 16 * 16) * (3 * 3 * 3)
        heads = [2, 4, 128, 64]
        attention = 4 * 2 * 4 * 128 * 128 * 64
        flash = "aten::_scaled_dot_product_flash_attention"
        for name, facts, flops, elements in (
            ("aten::addmm", inputs([[16], [4, 8], [8, 16]]), 2 * 4 * 8 * 16, 16 + 32 + 128 + 64),
            ("aten::bmm", inputs([[3, 4, 8], [3, 8, 16]]), 6 * 4 * 8 * 16, 3 * (32 + 128 + 64)),
            (
                "aten::convolution",
                inputs([image, weight, *[[]] * 7], ["", "", "", *geometry]),
                convolution,
                6144 + 216 + 4096,
            ),
            (
                "aten::convolution_backward",
                inputs(
                    [result, image, weight, *[[]] * 8],
                    ["", "", "", "[0]", *geometry, "[True, True, False]"],
                ),
                2 * convolution,
                4096 + 2 * (6144 + 216),
            ),
            (flash, inputs([heads] * 3, ["", "", "", "0.", "False"]), attention, 4 * 65536),
            (flash, inputs([heads] * 3, ["", "", "", "0.", "True"]), attention / 2, 4 * 65536),
            ("aten::mm", inputs([[4, 8], [9, 16]]), None, None),
            ("aten::mm", {}, None, None),
        ):
            with self.subTest(name, flops=flops):
                process = Process()
                process.host(name, 0, 100, **facts)
                process.launch("kernel", 50, 1000)
                (row,) = self.read(process)["operators"]
                self.assertEqual(row.get("flops_per_second"), flops and flops * 1000)
                self.assertEqual(row.get("bytes_per_second"), elements and 2 * elements * 1000)

    def test_the_path_and_the_gaps_name_the_hosts_spans(self):
        process = Process()
        for step in range(60):
            start = 2000 * step
            process.host(f"ProfilerStep#{step}", start, 2000, "user_annotation")
            process.launch("gemm", start + 10, 100)
            process.host("train.py(3): load", start + 200, 1400, "python_function")
            process.host("aten::stack", start + 300, 1000)
        process.launch("gemm", 120_010, 100)
        report = self.read(process)

        on_path = {row.get("name"): row["ns"] for row in report["critical_path"]["longest"]}
        self.assertEqual(on_path["aten::stack"], 60 * 1000 * US)
        self.assertEqual(on_path["train.py(3): load"], 60 * 400 * US)
        self.assertAlmostEqual(on_path["ProfilerStep"], 60 * 596 * US, delta=5 * US)
        gap = report["ranks"][0]["idle_gaps"][0]
        self.assertEqual((gap["host_span"], gap["within"]), ("aten::stack", "train.py(3): load"))
        self.assertEqual(findings(report)["gpu_underutilized"]["site"], "train.py(3): load")

    def test_peak_memory_and_when_it_came(self):
        process = nested()
        process.host("ProfilerStep#7", 1000, 1000, "user_annotation")
        for time, kind, total in ((25, 1, 300), (1025, 1, 900), (1030, 0, 5000), (1900, 1, 100)):
            facts = {"Device Type": kind, "Device Id": 0, "Total Allocated": total}
            mark = {"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "ts": time}
            where = {"pid": process.pid, "tid": process.pid}
            process.events.append({**mark, **where, "args": {**facts, "Total Reserved": 1024}})

        (peak,) = self.read(process)["ranks"][0]["peak_memory"]
        sizes = {"allocated_bytes": 900, "reserved_bytes": 1024}
        when = {"after_ns": 1025 * US, "step": 7, "operator": "aten::linear"}
        self.assertEqual(peak, {"device": 0, **sizes, **when})
        self.assertIn("Peak memory", self.text())

    def test_repeated_small_kernels(self):
        process = Process()
        process.launch("gemm", 10, 500)
        for index in range(30):
            name = ("mul", "sqrt", "add")[index % 3]
            process.host(f"aten::{name}", 590 + 20 * index, 10)
            process.launch(f"{name}_kernel", 600 + 20 * index, 3)

        (row,) = self.read(process)["ranks"][0]["small_kernels"]
        self.assertEqual(
            (row["length"], row["repeats"], row["gpu_ns"], row["gaps_ns"], row["operators"]),
            (3, 10, 90 * US, 29 * 17 * US, ["aten::mul", "aten::sqrt", "aten::add"]),
        )
        self.assertIn("10 times 3 kernels", self.text())


class Tables(Profiles):
    def rows(self, title):
        text = self.gputap("report", "--all", self.job).stdout
        lines = text.split(f"\n{title}\n")[1].split("\n\n")[0].splitlines()[1:]
        return [re.split(r"\s{2,}", line.strip())[0] for line in lines]

    def test_kernels_and_annotations_are_apart(self):
        process = Process()
        process.launch("gemm", 100, 50)
        process.work("forward", 100, 60, 0, category="gpu_user_annotation")
        self.read(process)
        self.assertEqual(self.rows("On the GPU"), ["gemm"])
        self.assertEqual(self.rows("Annotations and waits on the GPU"), ["forward"])

    def test_shortened_names_stay_distinct(self):
        start = (
            "void at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<float, "
        )
        names = [
            f"{start}{a}Functor, {'é' * 60}, {b}, {'x' * 60}, {c}>(int)"
            for a in ("Mul", "Div")
            for b in ("true", "false")
            for c in (1, 2)
        ] + ["y" * 5000 + end for end in "ab"]
        process = Process()
        for index, name in enumerate(names):
            process.launch(name, 100 + 100 * index, 50)
        self.read(process)
        shown = self.rows("On the GPU")
        self.assertEqual(len(set(shown)), len(names))
        self.assertLessEqual(max(map(len, shown)), 48)
