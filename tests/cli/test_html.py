"""`gputap report --html`, as a file. tests/browser has what it does when opened."""

import itertools
import json
import re

from support import Case, named
from support.kernels import WAKE_NS, pipeline, spans, write_kernels
from support.timelines import span, write_trace


class Html(Case):
    def page(self, *inputs):
        text = self.gputap("report", "--html", "-", *inputs).stdout
        (data,) = re.findall(r'<script id="data" [^>]*>(.*?)</script>', text, re.DOTALL)
        self.assertNotIn("<", data)
        return json.loads(data)

    def test_it_holds_the_json_report_and_the_other_outputs_still_print(self):
        trace = self.record()
        self.assertEqual(self.page(trace)[1], self.report(trace))
        self.assertEqual(self.report("--html", "out.html", trace), self.report(trace))
        self.assertTrue((self.folder / "out.html").read_text().endswith("</html>\n"))

    def test_histograms_count_what_the_timeline_sampled_out(self):
        data, report = self.page(self.record(GPUTAP_SAMPLE_RATE="0.1"))
        self.assertLess(named(report["spans"], "tick")["recorded"], 500)
        self.assertEqual(sum(named(data["histograms"], "tick")["buckets"][1::2]), 1000)

    def test_a_long_table_is_cut_and_its_length_given(self):
        events = [span(f"s{i}", i, 1) for i in range(4100)]
        data, report = self.page(write_trace(self.folder / "in.json", events))
        self.assertEqual((len(report["spans"]), data["whole_rows"]["spans"]), (4000, 4100))

    def test_every_rank_keeps_the_same_first_steps(self):
        steps = [span(f"ProfilerStep#{i}", 2 * i, 1, 1, "user_annotation") for i in range(600)]
        for rank in range(8):
            write_trace(self.folder / f"job/{rank}.json", steps, rank)

        data, report = self.page("job")
        self.assertEqual(data["whole_rows"]["ranks: steps"], 4800)
        kept = [[step["step"] for step in rank["steps"]] for rank in report["ranks"]]
        self.assertEqual(kept, [list(range(500))] * 8)

    def test_each_kernel_of_each_rank_gets_its_own_links(self):
        kernels = {"first": pipeline(30, kernel="first"), "second": pipeline(20, kernel="second")}
        for rank in range(2):
            write_kernels(self.folder / f"{rank}.gtap", itertools.chain(*kernels.values()), rank)

        timeline = self.page("0.gtap", "1.gtap")[0]["timeline"]
        names = {track["id"]: track["name"] for track in timeline["tracks"]}
        self.assertEqual(len({stretch["track"] for stretch in timeline["links"]}), 4)
        for stretch in timeline["links"]:
            kernel = names[stretch["track"]].split()[0]
            numbers = stretch["wakeups"]
            ends = list(itertools.accumulate(numbers[0::5], initial=stretch["from_ns"]))[1:]
            self.assertEqual(ends, [wait.end for wait in spans(kernels[kernel], "wait_tile")])
            self.assertEqual(set(numbers[1::5]), {WAKE_NS})
            self.assertEqual({names[by] for by in numbers[3::5]}, {f"{kernel} lane 0 (loader)"})
            self.assertEqual(sum(stretch["path"][1::3]), kernels[kernel][-1].end)

    def test_the_tables_of_limits_are_cut_too(self):
        events = [event for n in range(2010) for event in pipeline(1, kernel=f"k{n}")]
        data, report = self.page(write_kernels(self.folder / "many.gtap", events))
        self.assertEqual((len(report["roles"]), data["whole_rows"]["roles"]), (4000, 4020))
        self.assertEqual((len(data["limits"]), data["limits_left_out"]), (64, 2010 - 64))

    def test_it_never_replaces_an_input_and_says_where_it_cannot_write(self):
        trace = self.record()
        before = (self.folder / trace).read_bytes()
        for path in (trace, "absent/out.html"):
            self.assertIn(path, self.gputap("report", "--html", path, ".", status=2).stderr)
        self.assertEqual([path.read_bytes() for path in self.folder.iterdir()], [before])
