"""Files at and past the limits of docs/limits.md, read under caps on memory and time."""

import gzip
import json

from support import GPUTAP, JOB, Case, gtap
from support.gtap import blob, chunk, item

MIB = 1 << 20
BOMB = "refused as a decompression bomb"


def inflating(start, filler, mib, end=b""):
    member = gzip.compress(filler * (MIB // len(filler)))
    return gzip.compress(start) + member * mib + gzip.compress(end)


class Capped(Case):
    def capped(self, *command, mib=256, **options):
        """Past its time it is killed, and past its memory it gives that as the cause."""
        caps = ("prlimit", f"--as={mib * MIB}", "--cpu=10")
        return self.run_program(*caps, *command, MALLOC_ARENA_MAX="1", **options)

    def read(self, content, **options):
        (self.folder / "input").write_bytes(content)
        return json.loads(self.capped(GPUTAP, "report", "--json", "input", **options).stdout)

    def assert_refused(self, content, cause, **options):
        (self.folder / "input").write_bytes(content)
        done = self.capped(GPUTAP, "report", "input", status=2, **options)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, f"^gputap: input: .*{cause}.*\n$")


class Json(Capped):
    def test_gzip_bombs(self):
        entry = b'{"ph":"s","name":"' + b"x" * 4000 + b'"},'
        for start, filler in ((b"[", entry), (b"[?", b"?")):
            with self.subTest(filler[:9]):
                self.assert_refused(inflating(start, filler, 8192), BOMB)

    def test_a_gzip_bomb_through_a_pipe(self):
        entry = b'{"ph":"s","name":"' + b"x" * 4000 + b'"},'
        (self.folder / "input").write_bytes(inflating(b"[", entry, 512))
        done = self.capped("sh", "-c", 'cat input | "$0" report /dev/stdin', GPUTAP, status=2)
        self.assertRegex(done.stderr, f"^gputap: /dev/stdin: {BOMB}")

    def test_within_the_allowance_any_ratio_is_read(self):
        entry = b'{"ph":"X","name":"a","ts":1,"dur":1}'
        report = self.read(inflating(b'{"a":"', b"x", 60, b'","traceEvents":[' + entry + b"]}"))
        self.assertEqual(report["spans"][0]["count"], 1)

    def test_nesting(self):
        def nested(depth):
            return b'{"traceEvents":[],"a":' + b"[" * depth + b"]" * depth + b"}"

        self.read(nested(256))
        self.assert_refused(nested(257), "nesting no deeper than 256")

    def test_a_long_name_is_cut(self):
        report = self.read(inflating(b'[{"ph":"X","ts":1,"dur":1,"name":"', b"x", 32, b'"}]'))
        self.assertEqual(report["spans"][0]["name"], "x" * 16384)
        self.assertEqual(report["ranks"][0]["import"]["repaired"], {"long_name": 1})

    def test_names_past_the_limit_share_a_row(self):
        entries = (b'{"ph":"X","ts":1,"dur":1,"name":"%016000d"}' % i for i in range(3000))
        report = self.read(b"[" + b",".join(entries) + b"]", mib=512)
        self.assertEqual(sum(row["count"] for row in report["spans"]), 3000)
        self.assertIn(len(report["spans"]), range(2000, 2200))

    def test_an_export_with_endless_processes(self):
        start = b'{"gputap":{"base_ns":0,"processes":['
        self.assert_refused(inflating(start, b"{},", 100), "no more than 131,072 processes")


class Gtap(Capped):
    def test_zstd_bombs(self):
        bomb = chunk(item(100, bytes(63 * MIB)))
        self.assert_refused(gtap.header() + bomb * 200, BOMB)
        self.assert_refused(gzip.compress(gtap.header() + bomb * 200), BOMB)
        self.assertTrue(self.read(gtap.header() + bomb * 2 + chunk(item(gtap.END)))["ranks"])

    def test_repeated_arguments_are_read_from_a_writer_that_did_not_pad(self):
        argument = gtap.fields(4, blob(b"key"), blob(b"x" * 16000))
        numbers = {0: [0], 1: [8 * 64 + 1], 3: [0], **dict.fromkeys((4, 5, 6), [0] * 64)}
        events = item(gtap.EVENTS, blob(argument) * 64)
        one = chunk(
            gtap.site(0, "a"), gtap.track(0), events, gtap.planes({**numbers, 7: [64] * 64})
        )
        self.assertLess(len(one), 500)
        self.assertEqual(self.read(gtap.trace() + one * 400)["spans"][0]["count"], 400 * 64)

    def test_rows_that_take_far_more_memory_than_their_bytes(self):
        """Each digest is of another value, and has a span in every power of two."""
        histogram = gtap.fields(1, 0, *(1, 63) * 57, 0)
        rest = gtap.fields(0, 1, 1, 1, 58, bytes(14), histogram, 0, 0)
        digests = [
            item(gtap.DIGEST, site, 1, value, rest) for site in range(64) for value in range(1024)
        ]
        content = gtap.trace(*(gtap.site(site, str(site)) for site in range(64)), *digests)
        self.assertLess(len(content), 200_000)
        self.assert_refused(content, "need more memory than the limit", mib=768)

    def test_headers_that_each_claim_the_rest_of_the_file(self):
        claims = gtap.chunk_header(MIB // 4, 0, 0) * 10000
        self.assert_refused(gtap.trace() + claims + bytes(MIB // 4), BOMB, mib=64)

    def test_a_note_of_millions_of_values(self):
        note = item(gtap.NOTE, 0, 0, blob(b'{"a":[' + b"0," * 7 * MIB + b"0]}"))
        self.assert_refused(gtap.trace(note), BOMB)

    def test_a_chunk_that_there_is_no_memory_for_is_not_called_damaged(self):
        self.assert_refused(
            gtap.trace() + chunk(item(100, bytes(63 * MIB))), "out of memory", mib=48
        )

    def test_too_many_tracks(self):
        starts = [gtap.fields(gtap.TRACK, 9, 0, 0, 0, 128 + lane, 0) for lane in range(1024)]
        ends = [gtap.fields(128 + tap, 0) for tap in range(1025)]
        tracks = (start + end for start in starts for end in ends)
        self.assert_refused(
            gtap.trace(b"".join(tracks)), "more than 1,048,576 threads, streams and lanes", mib=512
        )

    def test_one_process_with_very_many_ranks(self):
        count = 100000
        members = (item(gtap.MEMBER, rank, 1, rank, 0, count, 0, 0) for rank in range(count))
        self.read(gtap.trace(*members), mib=512)

    def test_very_many_stuck_collectives(self):
        members = (item(gtap.MEMBER, rank, 1, rank, 0, 2, 0, 0) for rank in range(2))
        stuck = [gtap.operation(i % 2, sequence=1 + i, duration=10**11) for i in range(40000)]
        operations = item(gtap.OPEN_OPERATIONS, len(stuck), *stuck)
        content = gtap.trace(gtap.site(0, "AllReduce"), *members, operations)
        (self.folder / "input").write_bytes(content)
        self.assertIn("only the first are searched", self.capped(GPUTAP, "report", "input").stderr)

    def test_what_no_writer_makes_is_damage(self):
        spans = gtap.number(1 << 22) + gtap.instance() * (1 << 22)
        chunks = {
            "open spans": chunk(gtap.site(0, "a"), gtap.track(0), item(gtap.OPEN_SPANS, spans)),
            "note": chunk(item(gtap.NOTE, 0, 0, blob(b" " * 17 * MIB))),
            "chunk": gtap.chunk_header(0, 65 * MIB, 0),
            "site's number": chunk(gtap.site(1 << 40, "a")),
        }
        for name, content in chunks.items():
            with self.subTest(name):
                report = self.read(gtap.trace() + content)
                self.assertEqual((report["loss"]["damaged_chunks"], report["open_spans"]), (1, []))

    def test_a_long_name_is_cut(self):
        spans = item(gtap.OPEN_SPANS, 1, gtap.instance(), 0)
        report = self.read(gtap.trace(gtap.site(0, "x" * 32 * MIB), gtap.track(0), spans))
        self.assertEqual(report["open_spans"][0]["name"], "x" * 16384)


class Configuration(Capped):
    def test_size_and_nesting(self):
        cases = (
            (inflating(b"{", b" ", 8192), "under 1 MiB"),
            (b'{"rank":' + b"[" * 100000, "line 1: expected a JSON object"),
        )
        for content, cause in cases:
            (self.folder / "input").write_bytes(content)
            done = self.capped(JOB, "once", status=1, GPUTAP_CONFIG="input")
            self.assertIn(cause, done.stderr)
