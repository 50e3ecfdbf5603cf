"""Programs built against a release keep working: the interface only grows."""

import re
import shutil

from package import abi
from support import BUILD, ROOT, Case

LAYOUT = (4, "288f9a01a599f413")


class Interface(Case):
    def test_the_headers_and_the_list_agree(self):
        facts, listed = abi.facts_of(ROOT / "include"), abi.listed().keys()
        self.assertEqual(sorted(listed - facts), [], "this change would break programs")
        self.assertEqual(sorted(facts - listed), [], "list these with ./dev abi")

    def test_the_layout_changes_only_with_its_version(self):
        self.assertEqual(abi.layout_of(ROOT / "include"), LAYOUT, "raise GT_LAYOUT_VERSION too")

        include = shutil.copytree(ROOT / "include", self.folder / "include")
        path = include / abi.LAYOUT_HEADER
        text = path.read_text().replace("GT_CONTROL_PAD,", "GT_CONTROL_PAD, GT_CONTROL_ADDED,", 1)
        path.write_text(text)
        self.assertNotEqual(abi.layout_of(include), LAYOUT)

    def test_the_shared_library_exports_the_list_at_its_versions(self):
        library = next(BUILD.glob("lib*/libgputap.so"))
        listing = self.run_program("nm", "-D", "--defined-only", library).stdout
        self.assertEqual(
            set(re.findall(r" [^A] (\S+)", listing)),
            {f"{name}@@{version}" for name, version in abi.symbol_versions(abi.listed()).items()},
        )

    def test_the_static_library_exports_the_list(self):
        listing = self.run_program("nm", "-g", "--defined-only", BUILD / "host/libgputap.a").stdout
        self.assertEqual(
            set(re.findall(r" \w (\S+)", listing)), set(abi.symbol_versions(abi.listed()))
        )

    def test_a_break_loses_a_fact_and_growth_does_not(self):
        include = shutil.copytree(ROOT / "include", self.folder / "include")
        for header, before, after in (
            ("gputap.h", "GT_WHEN_FULL_WAIT = 2", "GT_WHEN_FULL_WAIT = 3"),
            ("gputap.h", "gt_set_sample_rate(double", "gt_set_sample_rate(float"),
            ("host/snapshot.h", "uint64_t overwritten;", "uint64_t added, overwritten;"),
            ("host/monitor.h", "const char *value;", "const char *value, *added;"),
            ("device.h", "GT_MARK(lane, site)", "GT_MARK(lane, site, added)"),
            # These two are growth.
            ("host/collective.h", "uint64_t bytes;", "uint64_t bytes, added;"),
            ("gputap.h", "GT_OFF = 2", "GT_OFF = 2, GT_ADDED = 3"),
        ):
            path = include / "gputap" / header
            self.assertIn(before, path.read_text())
            path.write_text(path.read_text().replace(before, after))

        self.assertEqual(
            {fact.split()[1] for fact in abi.listed().keys() - abi.facts_of(include)},
            {
                "GT_WHEN_FULL_WAIT",
                "gt_set_sample_rate",
                "gt_loss.overwritten",
                "gt_pair",
                "GT_MARK",
            },
        )
