"""What the compilers really make of device.h, on each target."""

import functools
import re
import sys
import unittest

from support import CUDA, CUDA_12, HIP, NVDISASM, ROOT, needs_cuda_12, needs_hip

sys.path.insert(0, str(ROOT / "bench"))
from count_instructions import (  # noqa: E402
    RECORDS,
    SHORT_RECORDS,
    SOURCE,
    added_instructions,
    added_registers,
    figures,
    hot_paths,
    short_counts,
)
from machine_code import TIMER, WORK, Target, amd_targets, nvidia_targets  # noqa: E402

HERE = ROOT / "tests/targets"
FUSED = "FFMA|v_fma|.*v_dual_fma"  # RDNA 3 may issue it as half of a pair
SPILL = "STL|LDL|scratch_|buffer_(load|store)"

# The most instructions, and the most registers, that each kind of span may add. From sm_90 on, that
# includes one instruction for each read of the timer, which keeps the read in its place.
LIMITS = {
    "sm_80": {"closed_span": (12, 10), "begin_end": (19, 10), "value_span": (17, 12)},
    "sm_90": {"closed_span": (13, 10), "begin_end": (20, 10), "value_span": (17, 14)},
    "sm_100": {"closed_span": (13, 12), "begin_end": (21, 12), "value_span": (17, 14)},
    "gfx942": {"closed_span": (19, 21), "begin_end": (32, 21), "value_span": (28, 21)},
}
MOST_IN_A_TURN = {"sm_80": 6, "sm_90": 6, "sm_100": 6, "gfx942": 7}

# The most that one span may add to a short kernel: executed, of code, and registers.
SHORT_LIMITS = {"sm_90": (120, 550, 10), "gfx942": (262, 1009, 14)}

needs_nvdisasm = unittest.skipUnless(CUDA and NVDISASM, "there is no nvcc, or no nvdisasm")


@functools.cache
def kernels_of(target):
    return target.compile(
        HERE / "pinned.cu", ["-include", str(HERE / "primitives.cu"), "-include", str(SOURCE)]
    )


def text_of(steps):
    return "\n".join(step.text for step in steps)


def inside_span(target, kernel):
    """What runs between a loop's two timer reads."""
    path = target.hot_path(kernel, records=1)
    store = next(index for index, step in enumerate(path) if step.matches(target.record_store))
    path = path[store:] + path[:store]
    first, second = (index for index, step in enumerate(path) if step.matches(TIMER))
    return path[first:second]


def count(steps, pattern):
    return sum(step.matches(pattern) for step in steps)


def reachable(kernel, start, until="$"):
    """The instructions that may run from `start` on, before any that matches `until`."""
    seen = [start]
    for at in seen:
        if not kernel.code[at].matches(until):
            seen += [step for step in kernel.successors(at) if step not in seen]
    return [kernel.code[at] for at in seen]


class EveryTarget:
    """A subclass says which targets, and how their machine code spells things."""

    def each(self, check):
        self.assertTrue(self.targets())
        for target in self.targets():
            with self.subTest(target.name):
                check(target, kernels_of(target))

    def test_records_go_out_at_system_scope(self):
        def check(target, kernels):
            for name, path in hot_paths(target, kernels).items():
                stores = [step for step in path if step.matches(self.STORE)]
                self.assertEqual(len(stores), RECORDS[name] * (1 if target.is_nvidia else 2))
                for store in stores:
                    self.assertRegex(store.text, self.system_store(target))

        self.each(check)

    def test_the_timer_is_read_on_each_side_of_the_work(self):
        def check(target, kernels):
            for path in hot_paths(target, kernels).values():
                self.assertEqual(count(path, TIMER), 2, text_of(path))
            self.assertEqual(count(kernels["untraced"].code, TIMER), 0)
            self.assertEqual(count(inside_span(target, kernels["closed_span"]), WORK), 1)

        self.each(check)

    def test_the_hot_path_has_no_fence_atomic_load_or_wait_for_a_store(self):
        def check(target, kernels):
            for path in hot_paths(target, kernels).values():
                self.assertEqual([str(step) for step in path if step.matches(self.SLOW)], [])
            self.assertTrue(count(kernels["closed_span"].code, self.SLOW))

        self.each(check)

    def test_the_counts_are_within_their_limits(self):
        def check(target, kernels):
            instructions, registers = added_instructions(target, kernels), added_registers(kernels)
            for name, (most_instructions, most_registers) in LIMITS.get(target.name, {}).items():
                self.assertIn(instructions[name], range(1, most_instructions + 1), name)
                self.assertIn(registers[name], range(1, most_registers + 1), name)

        self.assertTrue(any(target.name in LIMITS for target in self.targets()))
        self.each(check)

    def test_a_name_costs_the_hot_path_what_a_number_does(self):
        for target in self.targets():
            if target.name in ("sm_90", "gfx942"):
                named, numbered = target.compile(SOURCE, ["-DNAMED_SITES"]), kernels_of(target)
                self.assertEqual(
                    added_instructions(target, named), added_instructions(target, numbered)
                )
                for name in LIMITS[target.name]:
                    self.assertLessEqual(named[name].registers, numbered[name].registers, name)
                    self.assertGreater(named[name].size, numbered[name].size)

    def test_an_accumulated_turn_is_a_few_instructions(self):
        def check(target, kernels):
            added = added_instructions(target, kernels)["accumulated_turn"]
            self.assertIn(added, range(1, MOST_IN_A_TURN.get(target.name, 16) + 1))

        self.each(check)

    def test_a_short_kernel_stays_short(self):
        def check(target, kernels):
            counts = short_counts(target, kernels).items()
            limits = SHORT_LIMITS.get(target.name, ())
            for (unit, (added, _)), most in zip(counts, limits, strict=False):
                self.assertIn(added, range(1, most + 1), unit)

        self.assertTrue(any(target.name in SHORT_LIMITS for target in self.targets()))
        self.each(check)

    def test_from_open_to_close_there_is_no_fence_and_no_invalidation(self):
        def check(target, kernels):
            kernel = kernels["short_traced"]
            path = target.common_path(kernel, SHORT_RECORDS)
            self.assertEqual([str(step) for step in path if step.matches(self.FENCE)], [])
            self.assertEqual((count(path, WORK), count(path, self.EXCHANGE)), (1, 1))
            self.assertTrue(count(kernel.code, self.FENCE))

        self.each(check)

    def test_a_loop_that_forbids_unrolling_is_not_unrolled(self):
        def check(_, kernels):
            self.assertEqual([count(kernels[name].code, WORK) for name in RECORDS], [1] * 4)

        self.each(check)

    def test_nothing_spills(self):
        def check(_, kernels):
            for name, kernel in kernels.items():
                self.assertEqual(count(kernel.code, SPILL), 0, name)

        self.each(check)

    def test_pinned_work_stays_inside_its_span(self):
        def check(target, kernels):
            self.assertEqual(count(inside_span(target, kernels["arithmetic"]), FUSED), 8)
            inside = inside_span(target, kernels["load"])
            self.assertEqual((count(inside, "LDG|global_load"), count(inside, FUSED)), (1, 1))

        self.each(check)

    def test_unpinned_work_does_not(self):
        target = self.targets()[-1]
        kernels = target.compile(HERE / "pinned.cu", ["-DUNPINNED"])
        self.assertLess(count(inside_span(target, kernels["arithmetic"]), FUSED), 8)

    def test_the_slow_path_is_ordered(self):
        def check(target, kernels):
            for name, pattern in self.orderings(target).items():
                self.assertRegex(text_of(kernels[name].code), re.compile(pattern, re.DOTALL), name)

        self.each(check)

    def test_the_disabled_build_is_the_untraced_kernel(self):
        def check(target, _):
            kernels = target.compile(HERE / "disabled.cu", ["-DGPUTAP_DISABLE"])
            with_macros, with_none = (
                re.sub(r"\.L\w+", "label", "\n".join(map(str, kernels[name].code)))
                for name in ("with_macros", "with_none")
            )
            self.assertRegex(with_none, FUSED)
            self.assertEqual(with_macros, with_none)

        self.each(check)


class Nvidia(EveryTarget):
    STORE = "ST"
    FENCE = r"MEMBAR|FENCE|CCTL|\w*ERRBAR"
    EXCHANGE = r"ATOM\S*EXCH"
    SLOW = r"MEMBAR|FENCE|\w*ERRBAR|DEPBAR|BAR\b|CCTL|ATOM|RED|LD[GSL]?\b"

    def system_store(self, _):
        return r"STG\.E\.NA\.128\.STRONG\.SYS"

    def orderings(self, _):
        return {
            "store_relaxed": r"STG\S*STRONG\.SYS",
            "load_relaxed": r"LDG\S*STRONG\.SYS",
            "store_release": r"MEMBAR\S*\.SYS.*STG\S*STRONG\.SYS",
            "load_acquire": r"LDG\S*STRONG\.SYS.*CCTL\.IVALL.*LDG",
            "store32_release": r"MEMBAR\S*\.SYS.*STG\S*STRONG\.SYS",
            "load32_release": r"MEMBAR\S*\.SYS.*ATOMG\S*STRONG\.SYS",
            "exchange": r"ATOMG\S*EXCH\S*STRONG\.GPU",
            "fence": r"STG.*MEMBAR\.SC\.SYS.*STG",
        }

    def test_each_figure_comes_with_its_reference_and_any_target(self):
        (target,) = (target for target in self.targets() if target.name == "sm_90")
        rows = figures(target, kernels_of(target))
        self.assertEqual(
            [bool(row["target"]) for row in rows],
            [True] * 3 + [False] * 3 + [True, False] + [True] * 3,
        )
        self.assertEqual(
            rows[1],
            {
                "path": "Closed device span, sm_90",
                "figure": kernels_of(target)["closed_span"].registers - 8,
                "unit": "registers added",
                "reference": "the untraced loop",
                "reference_figure": 8,
                "target": "10 or fewer",
            },
        )

    def test_a_writer_never_leaves_its_warp_behind(self):
        """A thread that yields is not waited for, except by WARPSYNC, which may be in a call."""

        def check(target, kernels):
            for name in [*RECORDS, "short_traced"]:
                kernel = kernels[name]
                self.assertEqual(count(kernel.code, "NANOSLEEP"), 0, name)

                # Before sm_90, the kernel's own loop has one, which all its threads come to.
                work = next(at for at, step in enumerate(kernel.code) if step.matches(WORK))
                shared = hot_paths(target, kernels).get(name, [])
                in_loop = count(reachable(kernel, work), "YIELD")
                self.assertEqual(in_loop, count(shared, "YIELD"), name)

                alone = reachable(kernel, 0, until="WARPSYNC|BRA.CONV|BRA.DIV")
                self.assertEqual(count(alone, WORK), 0, name)
                self.assertEqual(count(alone, "YIELD") + in_loop, count(kernel.code, "YIELD"), name)
            self.assertEqual(count(kernels["arithmetic"].code, "NANOSLEEP"), 0)

        self.each(check)

    def test_no_store_of_the_protocol_leaves_a_line_in_the_cache(self):
        def check(_, kernels):
            stores = [step for step in kernels["closed_span"].code if step.matches("STG.*STRONG")]
            self.assertTrue(stores)
            self.assertEqual([str(step) for step in stores if ".NA" not in step.text], [])

        self.each(check)

    def test_a_producer_held_to_24_registers_does_not_spill(self):
        other = self.targets()[0]
        target = Target("sm_90a", other.compiler, other.nvdisasm)
        code = target.compile(HERE / "producer.cu")["specialised"].code
        self.assertEqual(count(code, r"USETMAXREG\.DEALLOC\S* 0x18"), 1)
        self.assertEqual(count(code, "UTMALDG"), 2)
        self.assertTrue(count(code, target.record_store))
        self.assertEqual(count(code, SPILL), 0)

        laden = target.compile(HERE / "producer.cu", ["-DBALLAST=12"])["specialised"].code
        self.assertTrue(count(laden, SPILL))

    def test_a_span_that_ends_with_a_tma_copy_is_timed_after_it(self):
        other = self.targets()[0]
        kernels = Target("sm_90a", other.compiler, other.nvdisasm).compile(HERE / "after_copy.cu")
        self.assertEqual(len(kernels), 4)
        for name, kernel in kernels.items():
            order = re.findall("LDS|HGMMA|UBLKCP|SR_GLOBALTIMER|SR_CLOCK", text_of(kernel.code))
            step = order[order.index("LDS") :][:4]
            self.assertEqual(step, ["LDS", "HGMMA", "UBLKCP", "UBLKCP"], name)

    def test_a_pinned_matrix_product_is_waited_for_inside_its_span(self):
        other = self.targets()[0]
        target = Target("sm_90a", other.compiler, other.nvdisasm)
        inside = inside_span(target, target.compile(HERE / "pinned.cu")["matrix"])
        self.assertRegex(text_of(inside), re.compile(r"HGMMA.*WARPGROUP\.DEPBAR", re.DOTALL))


@needs_nvdisasm
class Cuda(Nvidia, unittest.TestCase):
    def targets(self):
        return nvidia_targets(CUDA[0], NVDISASM)

    def test_the_demo_kernels_do_not_spill(self):
        assert_kernels_do_not_spill(self, Target("sm_90", CUDA[0], NVDISASM))


@needs_cuda_12
class Cuda12(Nvidia, unittest.TestCase):
    def targets(self):
        targets = nvidia_targets(str(CUDA_12 / "bin/nvcc"), str(CUDA_12 / "bin/nvdisasm"))
        return [target for target in targets if target.name in ("sm_70", "sm_90")]


@needs_hip
class Amd(EveryTarget, unittest.TestCase):
    STORE = r"\w+_store"
    SLOW = (
        r"\w*(_load|_atomic)_|buffer_|global_(wb|inv)|s_barrier"
        r"|s_waitcnt.*(vmcnt|vscnt)|s_wait_storecnt"
    )
    FENCE = r"(buffer|global)_(wb|\w*inv)"
    EXCHANGE = "global_atomic_swap"
    SYSTEM = {"gfx942": " sc0 sc1", "gfx1200": " scope:SCOPE_SYS"}

    def targets(self):
        return amd_targets(HIP[0])

    def system_store(self, target):
        return f"global_store.*{self.SYSTEM.get(target.name, '')}$"

    def orderings(self, target):
        invalidate = "(buffer|global)_\\w*inv"
        write_back = "" if target.name in ("gfx1030", "gfx1100") else "(buffer|global)_wb.*"
        return {
            "store_release": f"{write_back}global_store",
            "load_relaxed": f"global_load[^\n]*{self.SYSTEM.get(target.name, ' glc')}",
            "load_acquire": f"global_load.*s_wait.*{invalidate}.*global_load",
            "store32_release": f"{write_back}global_store",
            "load32_release": f"{invalidate}.*global_load",
            "exchange": "global_atomic_swap",
            "fence": "global_store.*s_wait\\w*(cnt vmcnt|vscnt|storecnt).*global_store",
        }

    def test_a_dropped_record_does_not_wait_for_its_count_to_cross_the_bus(self):
        def check(target, kernels):
            path = kernels["refusal"].code
            *_, kept, told = (at for at, step in enumerate(path) if step.matches(self.STORE))
            self.assertTrue(count(path[kept:told], r"s_wait"))
            self.assertEqual([str(step) for step in path[told:] if step.matches(self.SLOW)], [])

        self.each(check)

    def test_scopes_that_the_machine_code_does_not_spell(self):
        """Some targets store alike at every scope. In LLVM's IR, no scope named is the system's."""
        target = self.targets()[0]
        records = target.listing(SOURCE, ["-emit-llvm"])
        self.assertRegex(records, r"store atomic i64 .*addrspace\(1\) \S+ monotonic")
        self.assertNotRegex(
            records, r"store (volatile|i64 .*addrspace\(1\))|store atomic i64.*syncscope"
        )

        primitives = target.listing(HERE / "primitives.cu", ["-emit-llvm"])
        self.assertRegex(primitives, r"store atomic i64 1, ptr addrspace\(1\) \S+ release")

    def test_the_demo_kernels_do_not_spill(self):
        (rocm,) = (flag for flag in HIP if flag.startswith("--rocm-path"))
        assert_kernels_do_not_spill(self, Target("gfx942", HIP[0]), [rocm])


def assert_kernels_do_not_spill(case, target, flags=()):
    for name in ("decode", "allreduce", "actors", "pipeline"):
        kernels = target.compile(ROOT / f"kernels/{name}.c", flags)
        code = [step for kernel in kernels.values() for step in kernel.code]
        case.assertTrue(count(code, TIMER))
        case.assertEqual(count(code, SPILL), 0, name)
