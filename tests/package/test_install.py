"""Programs built against the installed package, after it has been moved."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from support import CUDA, HIP, ROOT, Case, install, named, needs_cuda, needs_hip

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]

EXAMPLE = ROOT / "examples/threads.c"
PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(user C)
{lines}
foreach(library gputap gputap_static)
  add_executable(with_${{library}} "{example}")
  target_link_libraries(with_${{library}} gputap::${{library}} pthread)
endforeach()
"""
FETCH = f"""
include(FetchContent)
FetchContent_Declare(gputap SOURCE_DIR "{ROOT}")
FetchContent_MakeAvailable(gputap)
"""

UNTRACED = "float twice(float *value) { return *value *= 2; }"
DISABLED = """
#include <gputap/device.h>
#include <gputap/gputap.h>
extern gt_device tap;
float twice(float *value) {
    gt_span span = GT_HOST_BEGIN("twice");
    gt_lane lane = gt_lane_open(tap, gt_warp_leader());
    gt_time start = GT_NOW();
    GT_BEGIN(lane, 0);
    *value *= 2;
    GT_END(lane, 0);
    GT_SPAN(lane, 1, start);
    GT_CLOSE(lane);
    gt_span_end(span);
    return *value;
}
"""


class Installed(Case):
    @classmethod
    def setUpClass(cls):
        cls.prefix = install(cls)
        cls.library = next(cls.prefix.rglob("libgputap.so"))
        cls.cflags, cls.libs = cls.pkg_config("--cflags"), cls.pkg_config("--libs")

    @classmethod
    def pkg_config(cls, *options):
        variables = {**os.environ, "PKG_CONFIG_PATH": str(cls.library.parent / "pkgconfig")}
        command = ["pkg-config", *options, "gputap"]
        return subprocess.check_output(command, env=variables, text=True).split()

    def assert_runs_without_the_shared_library(self, program):
        self.assertNotIn("[libgputap", self.run_program("readelf", "-d", program).stdout)
        self.assertRegex(
            self.run_program(program).stdout, "The (limiting|slowest) stage of worker is"
        )

    def configure_project(self, lines, *options):
        """Its programs are the C example with each library, named after that."""
        (self.folder / "CMakeLists.txt").write_text(PROJECT.format(lines=lines, example=EXAMPLE))
        self.run_program("cmake", "-GNinja", "-Bout", *options)

    def test_the_c_example_runs(self):
        self.run_program("cc", "-std=c11", *STRICT, EXAMPLE, *self.cflags, *self.libs, "-pthread")
        done = self.run_program("./a.out", GPUTAP_TRACE="example.gtap")

        self.assertRegex(done.stdout, "The (limiting|slowest) stage of worker is")
        self.assertEqual(named(self.report("example.gtap")["spans"], "mma")["count"], 4000)
        self.run_program(self.prefix / "bin/gputap", "report", "example.gtap")

    def test_the_static_library_leaves_a_program_its_own_names(self):
        archive = self.library.with_suffix(".a")
        listing = self.run_program("nm", "--defined-only", archive).stdout
        private = set(re.findall(r" [tdbr] ([a-z]\w+)$", listing, re.MULTILINE))
        self.assertIn("catalog_add_site", private)
        (self.folder / "own.s").write_text("".join(f".globl {name}\n{name}:\n" for name in private))

        flags = [
            "-Wl,--as-needed,-z,noexecstack",
            *self.pkg_config("--cflags", "--static", "--libs"),
        ]
        self.run_program("cc", EXAMPLE, "own.s", "-l:libgputap.a", *flags)
        self.assert_runs_without_the_shared_library("./a.out")

    def test_find_package(self):
        self.configure_project(
            "find_package(gputap 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={self.prefix}"
        )
        self.run_program("cmake", "--build", "out")
        self.assertIn("mma", self.run_program("out/with_gputap").stdout)
        self.assert_runs_without_the_shared_library("out/with_gputap_static")

    def test_a_project_that_fetches_it_keeps_its_own_settings(self):
        """Building it all again would take too long here: clean_root.sh does."""
        self.configure_project(FETCH, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        rows = json.loads((self.folder / "out/compile_commands.json").read_text())
        commands = {Path(row["file"]): shlex.split(row["command"]) for row in rows}

        self.assertIn("-O2", commands[ROOT / "host/source/poller.c"])
        flags = [word for word in commands[EXAMPLE] if re.match("-[^oc]", word)]
        self.assertEqual(flags, [f"-I{ROOT}/include"])
        self.assertEqual(list(self.folder.glob("out/CPack*")), [])

    def test_the_library_links_no_vendor(self):
        needed = self.run_program("readelf", "-d", self.library).stdout
        self.assertNotRegex(needed, "cuda|hip|nvidia")

    def test_the_headers_are_clean_in_cxx(self):
        (self.folder / "both.cpp").write_text(DISABLED)
        for flags in (["-std=c++11"], ["-std=c++20"], ["-DGPUTAP_DISABLE"]):
            self.run_program("c++", *flags, *STRICT, *self.cflags, "-c", "both.cpp")

    def test_the_disabled_build_leaves_no_code(self):
        listings = []
        for source in (UNTRACED, DISABLED):
            (self.folder / "twice.c").write_text(source)
            flags = ["-O2", "-S", "-o-", "-DGPUTAP_DISABLE", *self.cflags]
            listing = self.run_program("cc", *flags, "twice.c").stdout
            listings.append(re.findall(r"^\t\w.*", listing, re.MULTILINE))
        self.assertTrue(listings[0])
        self.assertEqual(*listings)

    def compile_for_gpu(self, command):
        """Every macro is compiled for every target. What uses fewer is compiled for the first."""
        targets = [word for word in command if word.startswith(("-gencode", "--offload-arch"))]
        for_first = [word for word in command if word not in targets[1:]]
        every_macro, example = ROOT / "tests/device/every_macro.cu", ROOT / "examples/kernel.cu"

        self.run_program(*command, *self.cflags, "-c", every_macro)
        self.run_program(*for_first, *self.cflags, "-c", example)
        for source in (every_macro, example):
            self.run_program(*for_first, "-DGPUTAP_DISABLE", *self.cflags, "-c", source)

    @needs_cuda
    def test_kernels_compile_for_nvidia(self):
        self.compile_for_gpu(CUDA)

    @needs_hip
    def test_kernels_compile_for_amd(self):
        self.compile_for_gpu(HIP)
