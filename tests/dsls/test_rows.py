"""The examples for TileLang and Numba-CUDA, whose real compilers' PTX runs on the stand-in."""

from support import ROOT, named
from support.dsls import HERE, PYTHON, DslCase, needs_dsls


@needs_dsls
class Rows(DslCase):
    def row_of(self, dsl):
        _, report = self.trace(
            *PYTHON, HERE / "rows_on_stand_in.py", ROOT / f"examples/{dsl}_rows.py"
        )
        self.assertEqual((report["open_spans"], report["kernels"][0]["lanes"]), ([], 4))
        return named(report["spans"], "row")

    def test_tilelang(self):
        row = self.row_of("tilelang")
        self.assertEqual((row["kernel"], row["count"]), ("double_kernel", 200))

    def test_numba(self):
        row = self.row_of("numba")
        self.assertEqual((row["kernel"], row["count"], row["bytes"]), ("double", 200, 200 * 1024))
