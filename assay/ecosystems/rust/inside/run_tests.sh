#!/bin/sh
# Runs the test programs that were compiled for the selected files. It leaves libtest's JSON, a file for each.

run() {
  RUSTC_BOOTSTRAP=${RUSTC_BOOTSTRAP:-1} RUST_TEST_THREADS=${RUST_TEST_THREADS:-1} \
    "$ASSAY_PROGRAM" -Z unstable-options --format json "$@" </dev/null 2>&1
}

outcome() { # ok or failed, the test's name, and a file of its output
  text=$(tail -n 100 "$3" | grep -av '^{ "type"' | tr -d '\000-\010\013-\037' | tr '\t' ' ' |
    sed 's/[\\"]/\\&/g; s/$/\\n/' | tr -d '\n')
  printf '\n{ "type": "test", "name": "%s", "event": "%s", "stdout": "%s" }\n' "$2" "$1" "$text"
}

finished() {
  sed -En '/"event": "started"/d; /"event": "timeout"/d; s/.*\{ "type": "test", "name": "([^"]*)".*/\1/p' "$1"
}

# An abort ends the program, so each test that has no outcome by then gets a process of its own.
run_libtest() {
  run $ASSAY_FILTERS >>"$report.json" || : >"$failed"
  grep -aq '{ "type": "suite", "event": "\(ok\|failed\)"' "$report.json" && return
  if ! "$ASSAY_PROGRAM" --list $ASSAY_FILTERS >/tmp/.listed 2>&1 </dev/null; then
    mv "$report.json" "$report.errors" && echo "error: the test program does not start" >>"$report.errors"
    return
  fi
  finished "$report.json" >/tmp/.finished
  sed -n 's/: test$//p' /tmp/.listed | grep -vxFf /tmp/.finished | while IFS= read -r name; do
    run --exact "$name" >/tmp/.alone
    echo "The test ended its process, with status $?." >>/tmp/.alone
    if [ -n "$(finished /tmp/.alone)" ]; then cat /tmp/.alone; else outcome failed "$name" /tmp/.alone; fi
  done >>"$report.json"
}

run_program() {
  if "$ASSAY_PROGRAM" >/tmp/.alone 2>&1 </dev/null; then event=ok; else event=failed && : >"$failed"; fi
  outcome $event main /tmp/.alone >>"$report.json"
}

failed=/tmp/.failed.$$
cp -rlfT "$ASSAY_BUILT/target" "$CARGO_TARGET_DIR" # where the programs were told to find each other
mkdir -p "$CARGO_TARGET_DIR/tmp"
cp "$ASSAY_BUILT"/*.errors "$ASSAY_REPORT_DIR" 2>/dev/null
for record in "$ASSAY_BUILT"/*.run; do
  [ -f "$record" ] || continue
  report=$ASSAY_REPORT_DIR/$(basename "$record" .run)
  (unset RUSTC_WRAPPER && . "$record" && echo "$ASSAY_CRATE" >"$report.json" && "run_$ASSAY_HARNESS")
  sed -E '/^\{ "type": "suite"/d; /"event": "started"/d; s/\\n/\n/g
    s/\{ "type": "test", "name": "([^"]*)", "event": "(\w+)"(, "stdout": "| \})?/test \1 ... \2 /' "$report.json"
done
! cat "$ASSAY_REPORT_DIR"/*.errors 2>/dev/null && [ ! -e "$failed" ]
