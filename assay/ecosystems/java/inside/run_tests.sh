#!/bin/sh
# Runs the tests in the given files through the project's build, and leaves its JUnit XML.

. "$ASSAY_SCRIPTS/build.sh"

if [ -d "$BUILT" ]; then
  find "$BUILT" -name '*.errors' -exec cp -t "$ASSAY_REPORT_DIR" {} + -exec cat {} +
  [ ! -e "$BUILT/nothing-to-run" ] || exit 1
  xargs -rd '\n' rm -f <"$ASSAY_STATE/dropped"
else
  drop_other_tests "$@"
fi
for file; do
  shift
  [ ! -f "./$file" ] || set -- "$@" "$file"
done
build_around_errors test "$ASSAY_REPORT_DIR" "$@"
