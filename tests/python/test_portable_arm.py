"""The portable kernels, cross-compiled for aarch64, give the known answers under QEMU."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from install_support import BUILD, SOURCE, run

COMPILER, QEMU = "aarch64-linux-gnu-g++", "qemu-aarch64"
# Each list is compiled as one, like the units of the build.
UNITS = [
    "kernels/cpu/loops.cpp",
    "kernels/cpu/product_loops.cpp",
    "kernels/cpu/isa.cpp kernels/cpu/backend.cpp kernels/cpu/*runner*.cpp",
    "kernels/portable/*.cpp",
    "kernels/operators/*.cpp",
    "suites/answers/*.cpp",
    "tests/kernels/native/samples.cpp tests/kernels/native/*_answers.cpp",
]
CORE = "call float_modes format guard hash inputs operator_call packet serve tensor wire"
# The cross compiler has none of the libraries, so their headers must do. QEMU's processor "max" has
# every instruction set, which is all that Highway's library would be asked.
STAND_INS = """
#include <cstdlib>
#include <hwy/targets.h>
namespace hwy {
int64_t SupportedTargets() { return ~int64_t{0}; }
}
"""


@pytest.mark.skipif(
    not (shutil.which(COMPILER) and shutil.which(QEMU)), reason=f"it needs {COMPILER} and {QEMU}"
)
def test_scalar_neon_and_sve_give_the_known_answers(tmp_path):
    units = [
        "".join(
            f'#include "{file}"\n' for glob in unit.split() for file in sorted(SOURCE.glob(glob))
        )
        for unit in [*UNITS, *(f"core/{name}.cpp" for name in CORE.split())]
    ]
    flags = "-std=c++20", "-ffp-contract=off", "-DNDEBUG", "-DFMT_HEADER_ONLY", f"-I{SOURCE}"
    headers = [*BUILD.glob("_deps/highway-src"), Path("/usr/include")]

    def compiled(number, text):
        file = tmp_path / f"{number}.cpp"
        file.write_text(text)
        level = "-O0" if "answers" in text else "-O2"
        found = [f"-idirafter{folder}" for folder in headers]
        run(COMPILER, *flags, *found, level, "-c", file, "-o", file.with_suffix(".o"))
        return file.with_suffix(".o")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compiled, range(len(units) + 1), [*units, STAND_INS]))
    run(COMPILER, "-static", *objects, "-o", tmp_path / "answers")
    lines = [line.split() for line in run(QEMU, "-cpu", "max", tmp_path / "answers").splitlines()]
    assert {line[0] for line in lines} == {"scalar", "neon", "sve"}
    assert {line[-1] for line in lines} == {"known"}
