"""Go: testify and the standard library are compiled once."""

from assay.ecosystems.base import SCRIPTS
from assay.exchange.humaneval.harnesses.base import PASSED, Harness
from assay.tools.completions.go import with_used_imports

_VARIABLES = "GOPATH=$ASSAY_PREFIX/go GOTOOLCHAIN=local CGO_ENABLED=0"
_SETUP = f"""\
export {_VARIABLES} GOENV={SCRIPTS}/go-env GOCACHE=$ASSAY_PREFIX/go-cache GOFLAGS=-modcacherw
cat >warm_test.go <<END
package main
import (_ "github.com/stretchr/testify/assert"; _ "container/heap"; _ "crypto/md5"; _ "math/big"; _ "slices")
END
printf 'module solution\\ngo 1.22\\nrequire github.com/stretchr/testify v1.8.0\\n' >go.mod
go mod tidy && go test -vet=off . && cp go.mod go.sum $ASSAY_PREFIX"""
_MAIN = f"""\
package main

import (
    "os"
    "testing"
)

func TestMain(m *testing.M) {{
    if m.Run() == 0 {{
        os.WriteFile("{PASSED}", []byte("passed"), 0o644)
    }}
}}
"""


HARNESS = Harness(
    title="Go",
    file="solution.go",
    specs=("go-nocgo 1.22.*",),
    setup=_SETUP,
    # Go must be able to write to its cache, so it gets a folder of links to the one that was built.
    run="cp $ASSAY_PREFIX/go.mod $ASSAY_PREFIX/go.sum . && cp -rs $ASSAY_PREFIX/go-cache /tmp/\n"
    f"{_VARIABLES} GOCACHE=/tmp/go-cache GOPROXY=off go test -count=1 -vet=off .",
    tests=lambda entry: {"solution_test.go": with_used_imports(entry.test), "main_test.go": _MAIN},
)
