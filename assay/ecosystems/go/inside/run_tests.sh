#!/bin/sh
# Runs the tests that the given files declare, from the binaries in $ASSAY_BUILT.
# It leaves what `go test -json` prints, a file for each package, and fails where `go test` would.

run() { # the names of tests, one a line
  pattern="^($(echo "$1" | paste -sd '|' -))\$"
  test2json -p "$name" "$built/.test" "$verbose" $limit -test.run "$pattern" >>"$report.json" 2>&1 </dev/null
}

unfinished() {
  sed -En 's/^\{("Time":"[^"]*",)?"Action":"(pass|fail|skip)","Package":"[^"]*","Test":"([^"/]*)".*/\3/p' \
    "$report.json" >/tmp/.finished
  echo "$1" | grep -vxFf /tmp/.finished
}

# A panic ends the binary, so it starts again for the tests that had no turn.
run_all() {
  run "$1" && return
  : >"$failed"
  left=$(unfinished "$1")
  [ -n "$left" ] || return
  left=$("$built/.test" -test.list . 2>/dev/null | grep -xF "$left") # a build tag may have left some out
  restarts=0
  while [ -n "$left" ] && [ $((restarts += 1)) -le 100 ]; do
    run "$left" && return
    if [ "$(unfinished "$left")" = "$left" ]; then
      first=$(echo "$left" | head -n 1)
      if ! run "$first" && [ -n "$(unfinished "$first")" ]; then # it ends the process without a word
        printf '{"Action":"fail","Package":"%s","Test":"%s"}\n' "$name" "$first" >>"$report.json"
      fi
      left=$(echo "$left" | tail -n +2)
    fi
    left=$(unfinished "$left")
  done
}

# Go's time limit is for a whole run, so each test gets one of its own.
run_each() {
  for test in $1; do
    echo "$ASSAY_SLOW_TESTS" | grep -qxF "$name::$test" || run "$test" && continue
    : >"$failed"
    [ -n "$(unfinished "$test")" ] || continue
    if tail -n 1000 "$report.json" | grep -q 'panic: test timed out'; then
      printf '{"Action":"output","Package":"%s","Test":"%s","Output":"%s\\n"}\n' \
        "$name" "$test" "The test was stopped at its time limit." >>"$report.json"
    fi
    printf '{"Action":"fail","Package":"%s","Test":"%s"}\n' "$name" "$test" >>"$report.json"
  done
}

limit=${ASSAY_TEST_SECONDS:+-test.timeout=${ASSAY_TEST_SECONDS}s}
case $(head -n 1 "$GOROOT/VERSION") in
  go1.1?|go1.1?.*) verbose=-test.v ;;
  *) verbose=-test.v=test2json ;;
esac
root=$PWD
failed=/tmp/.failed.$$
count=0
for file; do dirname -- "$file"; done | sort -u | while IFS= read -r folder; do
  built=$ASSAY_BUILT/$folder
  name=$(cat "$built/.name")
  report=$ASSAY_REPORT_DIR/$((count += 1))
  if [ -f "$built/.errors" ]; then
    cat "$built/.name" "$built/.errors" | tee "$report.errors"
    : >"$failed"
    continue
  fi
  cd "$root" || exit
  tests=$(for file; do
    [ "${file%/*}" = "$folder" ] || [ "$folder/$file" = "./${file##*/}" ] || continue
    sed -En 's/^func ((Test|Example|Fuzz)[^ (]*)\(.*/\1/p' "./$file"
  done | grep -vx TestMain)
  [ -n "$tests" ] && [ -f "$built/.test" ] && cd "./$folder" || continue
  if [ -n "$limit" ]; then run_each "$tests"; else run_all "$tests"; fi
  sed -En 's/.*"Output":"(.*)\\n"\}$/\1/p' "$report.json" | grep -v '^=== '
done
[ ! -e "$failed" ]
