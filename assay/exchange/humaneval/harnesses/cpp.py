"""C++: the linker wraps the test's `main`, to see it return."""

from assay.ecosystems.base import TOOLCHAIN
from assay.exchange.humaneval.harnesses.base import PASSED, Harness

_SUPPLIED = "stdlib.h algorithm math.h stdio.h vector string climits cstring iostream".split()  # noqa: SIM905
_COMPILE = f"g++ -std=c++11 -w -isystem {TOOLCHAIN}/include"
_TESTS = f"""\
#define main main_of_the_solution
#include "solution.cpp"
#undef main
%s
extern "C" int __real_main();
extern "C" int __wrap_main() {{
    if (__real_main() != 0) return 1;
    return fputs("passed", fopen("{PASSED}", "w")) < 0;
}}
"""


HARNESS = Harness(
    title="C++",
    file="solution.cpp",
    specs=("gxx 12.*", "libboost-headers", "openssl 3.*"),
    setup=f"cd $ASSAY_PREFIX && printf '#include <%s>\\n' {' '.join(_SUPPLIED)} >supplied.h\n"
    f"{_COMPILE} -x c++-header supplied.h -o supplied.h.gch",
    run=f"{_COMPILE} -include $ASSAY_PREFIX/supplied.h tests.cpp -o /tmp/tests -L{TOOLCHAIN}/lib \\\n"
    f"  -Wl,--wrap=main,--as-needed,-rpath,{TOOLCHAIN}/lib -lcrypto && /tmp/tests",
    tests=lambda entry: {"tests.cpp": _TESTS % entry.test},
)
