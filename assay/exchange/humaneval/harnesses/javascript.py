"""JavaScript: the tests use `console.assert`, which by itself only prints."""

from assay.ecosystems.base import SCRIPTS
from assay.exchange.humaneval.harnesses.base import PASSED, Harness

_TESTS = f"""
;console.assert = (holds) => {{
  if (!holds) {{
    console.trace("An assertion failed");
    process.exit(1);
  }}
}};
%s
;require("fs").writeFileSync("{PASSED}", "passed");
process.exit(0);
"""


HARNESS = Harness(
    title="JavaScript",
    file="solution.js",
    specs=("nodejs 22.*",),
    setup=f"npm install --userconfig {SCRIPTS}/npmrc --prefix $ASSAY_PREFIX/node --no-save --no-audit "
    "--no-fund --ignore-scripts js-md5@0.7.3",
    run="cat solution.js tests.js >/tmp/program.js\n"
    "NODE_PATH=$ASSAY_PREFIX/node/node_modules node /tmp/program.js",
    tests=lambda entry: {"tests.js": _TESTS % entry.test},
)
