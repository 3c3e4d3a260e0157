#!/bin/sh
# cargo calls it in place of a test program. It notes the program, and the variables that cargo gives it.
unset RUSTC_WRAPPER CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER
export ASSAY_PROGRAM="$1"
export -p >"$ASSAY_RECORD"
