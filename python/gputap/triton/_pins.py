"""Makes a scope's results exist before its end is timed.

Compilers put arithmetic off until its result is used, and a thread waits for a load only then.
Both would add to the time of whichever scope uses the result.
"""

import re
from collections.abc import Iterator

from ._ir import Op

# The tensor's shape, its element's type and bits, and its layout.
_TENSOR = r"tensor<([\dx]+)(?:!tt\.ptr<)?((?:b?f|i)(8|16|32|64)\w*)>?, (.*)>(?: loc\(.*\))?$"
_ARITHMETIC = re.compile(rf"%\S+ = (?:math\.|arith\.\w+f |tt\.extern_el).*(?::|to|->) {_TENSOR}")
_LOAD = re.compile(rf"%\S+ = (?:tt\.load|amdg\w*\.buffer_load) .*: {_TENSOR}")

# ptxas deletes empty assembly, but waits for the operand of a side effect, however rare.
_AWAIT = "{{ .reg .pred rare; setp.eq.b{} rare, ${}, 0x7fc5a3e1; @rare nanosleep.u32 0; }}"


def pin_results(begin: Op, end: Op, is_amd: bool, values: Iterator[str]) -> None:
    ops = end.siblings
    inside, after = ops[ops.index(begin) : ops.index(end)], ops[ops.index(end) :]
    labels = [at for at, op in enumerate(inside) if op.is_label]

    # A load that only the next iteration uses is a prefetch, which must not be waited for.
    used = _operands(after)
    used_at_once = _operands([op for op in after if op.name != "scf.yield"])

    for op in inside[max(labels, default=0) :]:
        load = _LOAD.match(op.lines[0])
        found = load or _ARITHMETIC.match(op.lines[0])
        if not found or op.results[0] not in (used_at_once if load else used):
            continue

        shape, element, bits, layout = found.groups()
        text, register, registers, elements = _assembly(int(bits), bool(load), is_amd)
        constraints = ",".join([f"={register}"] * registers + [register] * registers)
        tensor = f"tensor<{shape}{element}, {layout}>"
        end.insert_before(
            f'{next(values)} = tt.elementwise_inline_asm "{text}" '
            f'{{constraints = "{constraints}", packed_element = {elements} : i32, pure = false}} '
            f"{op.results[0]} : {tensor} -> {tensor}"
        )


def _operands(ops: list[Op]) -> set[str]:
    return {name for op in ops for line in op.printed() for name in re.findall(r"%[\w.$-]+", line)}


def _assembly(bits: int, is_load: bool, is_amd: bool) -> tuple[str, str, int, int]:
    """Returns its text, the kind and number of the registers that it reads, and their elements."""
    word = max(bits, 32)
    register = "v" if is_amd else "l" if word == 64 else "r"
    if is_amd or not is_load:
        return "", register, 1, word // bits

    # One instruction loads up to 128 bits, so one register of those stands for them all.
    return _AWAIT.format(word, 128 // word), register, 128 // word, 128 // bits
