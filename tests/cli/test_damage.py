"""What the commands say of a .gtap file that is cut, damaged or too new. The test in
tests/gtap/ tries every byte."""

import gzip
import json

from support import Case, gtap
from support.gtap import chunk, item

DROPPED = 1
OF_SITE, OF_LANE = 0, 3


def counting(amount, *more):
    return chunk(item(gtap.COUNTER, DROPPED, amount), *more)


class Damage(Case):
    def read(self, content, name="trace"):
        """Returns the sum of the chunks that were read, and the warnings."""
        (self.folder / name).write_bytes(content)
        done = self.gputap("report", "--json", name)
        return json.loads(done.stdout)["loss"]["dropped"], done.stderr

    def test_a_cut_is_said_even_after_an_earlier_end(self):
        first = gtap.header() + counting(1, item(gtap.END))
        whole = first + counting(10, item(gtap.END))
        self.assertEqual(self.read(whole), (11, ""))

        said = "gputap: trace has no end: it is read as far as it goes\n"
        for size in (len(first) + 1, len(first) + 20, len(whole) - 1):
            self.assertEqual(self.read(whole[:size]), (1, said))
        self.assertEqual(self.read(gzip.compress(first)[:-4]), (1, said))

    def test_damage_is_said_and_the_name_of_the_file_does_not_matter(self):
        start = gtap.header() + counting(1)
        whole = start + counting(10) + counting(100, item(gtap.END))
        for offset, left in ((0, 111), (1, 111), (8, 111), (len(start) + 25, 101)):
            damaged = whole[:offset] + b"{" + whole[offset + 1 :]
            self.assertEqual(
                self.read(damaged), (left, "gputap: trace: 1 damaged chunk is left out\n")
            )

    def test_sums_too_large_for_the_report_stop_at_its_largest(self):
        names = item(gtap.DEVICE, bytes(10)), gtap.site(0, "stage", "kernel"), gtap.track(0)
        digests = [gtap.digest(0, scope, 1, 2**100) for scope in (OF_SITE, OF_LANE)]
        (self.folder / "trace").write_bytes(gtap.trace(*names, *digests))
        self.gputap("report", "trace")
        self.assertEqual(self.report("trace")["kernels"][0]["work_ns"], 2**63 - 1)

    def test_counts_never_wrap_round_to_nothing(self):
        half = gtap.digest(0, OF_SITE, 2**63, 1)
        (self.folder / "trace").write_bytes(gtap.trace(gtap.site(0, "stage"), half, half))
        self.assertEqual(self.report("trace")["spans"][0]["count"], 2**62)

    def test_an_item_that_lacks_a_field_is_damage(self):
        names = gtap.site(0, "stage"), gtap.track(0)
        digest = gtap.fields(0, OF_SITE, 0, 0, 1, 1, 1, 1, bytes(14), 1, 0, 0, 0, 0)
        open_spans = gtap.fields(1, gtap.instance(), 0)
        for kind, whole in ((gtap.DIGEST, digest), (gtap.OPEN_SPANS, open_spans)):
            for content, damaged in ((whole, 0), (whole[:-1], 1)):
                trace = gtap.trace() + chunk(*names, item(kind, content), item(gtap.END))
                (self.folder / "trace").write_bytes(trace)
                self.assertEqual(self.report("trace")["loss"]["damaged_chunks"], damaged)

    def test_each_command_refuses_a_newer_version_by_name(self):
        (self.folder / "new.gtap").write_bytes(gtap.header(version=7) + counting(1))
        for command in ("report", "doctor", "diff new.gtap", "export -o out.json", "top"):
            done = self.gputap(*command.split(), "new.gtap", status=2)
            self.assertIn("new.gtap: the trace is in format version 7", done.stderr)
