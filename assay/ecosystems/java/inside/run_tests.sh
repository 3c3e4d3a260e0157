#!/bin/sh
# Runs the tests in the given files through the project's build, and leaves its JUnit XML.

. "$ASSAY_SCRIPTS/build.sh"

redirect_applied_scripts
if [ -d "$BUILT" ]; then
  find "$BUILT" -name '*.errors' -exec cp -t "$ASSAY_REPORT_DIR" {} + -exec cat {} +
  [ ! -e "$BUILT/nothing-to-run" ] || exit 1
  xargs -rd '\n' rm -f <"$ASSAY_STATE/dropped"
else
  drop_other_tests "$@"
fi
build_around_errors test "$ASSAY_REPORT_DIR" "$@"
status=$?
[ $# -gt 1 ] && has_crashed || exit $status

# The crash took the later files' turn, so each gets a JVM of its own.
reports=$ASSAY_REPORT_DIR
find "$reports" -name '*.xml' -delete
for alone; do
  ASSAY_REPORT_DIR=$(mktemp -dp "$reports")
  build_around_errors test "$reports" "$alone"
done
