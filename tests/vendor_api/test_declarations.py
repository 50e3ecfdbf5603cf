"""The back ends' own declarations compile against each vendor's header that is here."""

import os
import re
import unittest
from pathlib import Path

from support import (
    CUDA_12,
    NEWER_HIP_HEADERS,
    ROCM_7_HEADERS,
    ROOT,
    Case,
    needs_cuda,
    needs_cuda_12,
)

HERE = Path(__file__).resolve().parent


def declarations_of(vendor):
    return (ROOT / f"host/backend/{vendor}_api.h").read_text()


class Declarations(Case):
    def compile(self, vendor, include, own=ROOT / "host", status=0):
        flags = ["-std=c++17", "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", f"-I{own}"]
        flags += [f"-I{ROOT}/include"]
        # The system's own folder has to stay after the C++ library's.
        flags += [] if str(include) == "/usr/include" else ["-isystem", include]
        return self.run_program("c++", *flags, HERE / f"{vendor}.cpp", status=status).stderr

    @needs_cuda_12
    def test_cuda_12(self):
        self.compile("cuda", next(CUDA_12.glob("targets/*/include")))

    @unittest.skipUnless(NEWER_HIP_HEADERS.exists(), "there are no newer HIP headers")
    def test_newer_hip(self):
        self.compile("hip", NEWER_HIP_HEADERS)
        self.compile("hip_source", NEWER_HIP_HEADERS)

    @unittest.skipUnless(ROCM_7_HEADERS.exists(), "there are no headers of ROCm 7")
    def test_rocm_7(self):
        self.compile("hip_source", ROCM_7_HEADERS)

    def test_every_constant_is_compared_and_there_is_no_struct(self):
        for vendor in ("cuda", "hip"):
            declared = set(re.findall(r"(\w+) = ", declarations_of(vendor)))
            compared = re.findall(r"CHECK_CONSTANT\((\w+)", (HERE / f"{vendor}.cpp").read_text())
            self.assertEqual(declared | {"0"}, set(compared))
            self.assertNotRegex(declarations_of(vendor), r"\b(struct|union|typedef)\b")

    @needs_cuda
    def test_a_wrong_declaration_is_caught(self):
        (self.folder / "backend").mkdir()
        for right, wrong, complaint in (
            ("SM_COUNT = 16", "SM_COUNT = 17", "CUDA_ATTRIBUTE_SM_COUNT has another value"),
            ("X(cuMemFree_v2,", "X(cuMemFree,", "cuMemFree has a newer version"),
            ("*address, size_t bytes", "*address, int bytes", "cuMemAlloc_v2 has another type"),
            ("cuCtxGetCurrent, void **", "cuCtxGetCurrent, void *", "Current has another type"),
        ):
            spoiled = declarations_of("cuda").replace(right, wrong)
            (self.folder / "backend/cuda_api.h").write_text(spoiled)
            errors = self.compile("cuda", os.environ["TEST_CUDA_INCLUDE"], self.folder, status=1)
            self.assertIn(complaint, errors)
