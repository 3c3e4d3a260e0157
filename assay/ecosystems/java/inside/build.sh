# Running the module in the current folder through Maven or Gradle. Files are relative to that folder.

BUILT=$ASSAY_STATE/built # exists once this very tree has been compiled
LOG=$ASSAY_STATE/build.log
TEST_CODE='^(src/([^/]*[tT]est[^/]*|it)|tests?)/'
MOST_ROUNDS=5
LARGEST_BUILD_CACHE_MB=128

classes_in() {
  for file; do
    package=$(sed -En 's/^\xef\xbb\xbf//; s/`//g; s/^\s*package\s+([[:alnum:]_.]+).*/\1./p' "./$file" | head -n 1)
    name=${file##*/}
    {
      echo "${name%.*}"
      sed -En 's/^((public|final|internal|open) )*class (\w+).*/\3/p' "./$file"
    } | sort -u | sed "s/^/$package/"
  done
}

start_tool() ( # lock, compile or test; files
  export ASSAY_MODE="$1" ASSAY_MODULE="$PWD"
  shift
  export ASSAY_FILES="$(printf '%s\n' "$@")"
  [ "$ASSAY_MODE" = lock ] || export ASSAY_CLASSES="$(classes_in "$@")"
  [ ! -d "$BUILT" ] || export ASSAY_COMPILED=true
  cd "$ASSAY_WORK/$ASSAY_BUILD_ROOT" || exit
  if [ "$ASSAY_BUILD" = gradle ]; then
    exec gradle --console=plain --project-cache-dir "$ASSAY_STATE/project-cache" :assay </dev/null
  fi
  phase=${ASSAY_PHASE:-test}
  [ "$ASSAY_MODE $phase" != "compile test" ] || phase=process-test-classes
  ! grep -qs 'Use.*GC' .mvn/jvm.config || MAVEN_OPTS=$(echo "$MAVEN_OPTS" | sed 's/-XX:+UseSerialGC//')
  exec mvn --batch-mode --no-transfer-progress $MAVEN_SETTINGS ${ASSAY_PROFILES:+-P "$ASSAY_PROFILES"} \
    --projects "$(realpath --relative-to=. "$ASSAY_MODULE")" --also-make "$phase" </dev/null
)

# A script that a build applies finds its plugins by its own list of repositories, which no init script can reach.
redirect_applied_scripts() {
  [ "$ASSAY_BUILD" = gradle ] || return 0
  find "$ASSAY_WORK/$ASSAY_BUILD_ROOT" -type f \( -name '*.gradle' -o -name '*.gradle.kts' \) \
    ! -name 'build.gradle*' ! -name 'settings.gradle*' ! -path '*/src/*' -exec sed -i -E \
    's/^\s*buildscript\s*\{/& repositories.maven { setUrl(System.getenv("ASSAY_REPOSITORY")) };/' {} +
}

# Test classes that no other file names need not be compiled, and so cannot fail to.
drop_other_tests() {
  [ -d src/test/java ] || return 0
  lists=$(mktemp -d)
  printf '%s\n' "$@" >"$lists/selected"
  find src/test/java -name '*Test.java' -o -name '*Tests.java' -o -name '*IT.java' |
    grep -vxFf "$lists/selected" | xargs -rd '\n' grep -cHE '^(\w+ )*(class|interface|enum|record) ' |
    sed -n 's/:1$//p' >"$lists/unused" # a second type in a file goes by another name
  find . -type f ! -path './src/main/*' ! -path './.git/*' | cut -c 3- | grep -vxFf "$lists/unused" >"$lists/used"
  while [ -s "$lists/used" ] && [ -s "$lists/unused" ]; do
    sed 's|.*/||; s/\.java$//' "$lists/unused" >"$lists/names"
    xargs -d '\n' grep -IohwFf "$lists/names" -- <"$lists/used" | sed 's|.*|/&.java|' | sort -u >"$lists/named"
    grep -Ff "$lists/named" "$lists/unused" >"$lists/used"
    grep -vFf "$lists/named" "$lists/unused" >"$lists/left"
    mv "$lists/left" "$lists/unused"
  done
  tee -a "$ASSAY_STATE/dropped" <"$lists/unused" | xargs -rd '\n' rm
}

# The files of this module that the log blames, in the forms of javac, Maven, Kotlin and Groovy.
blamed() {
  grep -qiE 'compilation (error|fail)|startup failed' "$LOG" || return 0
  sed -En -e 's/^\[ERROR\] (file:\/\/)?(\/.*\.(java|kt|groovy)):[ [(0-9].*/\2/p' \
    -e 's/^(\/.*\.java):[0-9]+: error.*/\1/p' -e 's/^e: (file:\/\/)?(\/.*\.kt):.*/\2/p' \
    -e 's/^(\/.*\.groovy): [0-9]+: .*/\1/p' "$LOG" | sort -u | while IFS= read -r file; do
    realpath --relative-to=. "$file"
  done
}

# A report's first line is the prefix of the tests that it covers; an empty one covers them all.
report_errors() { # the folder for it; a prefix; the text
  printf '%s\n%s\n' "$2" "$3" >"$(mktemp "$1/XXXXXX.errors")"
}

why_it_failed() {
  grep -vE '^\[(INFO|WARNING)\]|^\[ERROR\] *($|->|To see|Re-run|For more|\[Help|After correcting|mvn )' "$LOG" |
    sed -e '/^\* Try:/,$d' -e '/^$/d' | tail -n 60
}

has_crashed() { grep -qE 'The forked VM terminated|Test Executor [0-9]+. finished with non-zero' "$LOG"; }

# The compiler gives up on all tests for one, so those that it blames are reported and taken out.
build_around_errors() { # compile or test; the folder for reports; files
  mode=$1 into=$2
  shift 2
  for round in $(seq $MOST_ROUNDS); do
    for file; do
      shift
      [ ! -f "./$file" ] || set -- "$@" "$file"
    done
    [ $# -gt 0 ] || return 1
    { start_tool "$mode" "$@" 2>&1; echo $? >"$LOG.status"; } | tee "$LOG"
    [ "$(cat "$LOG.status")" != 0 ] || return 0
    # A JVM that died shows nothing about the tests that had no turn.
    grep -qE 'BUILD FAIL|^\[ERROR\]' "$LOG" && ! has_crashed || return 1
    broken=$(blamed)
    [ -n "$broken" ] && [ -z "$(echo "$broken" | grep -vE "$TEST_CODE")" ] || break
    echo "$broken" | while IFS= read -r file; do
      errors=$(grep -F -A 3 "/$file:" "$LOG" | head -n 60)
      for class in $(classes_in "$file"); do report_errors "$into" "$class" "$errors"; done
      echo "$file" >>"$ASSAY_STATE/dropped"
      rm "./$file"
    done
  done
  report_errors "$into" "" "$(why_it_failed)"
  return 1
}

compile_ahead() { # the folder for caches; the file that lists the products; files
  warm=$1 products=$2
  shift 2
  mkdir "$BUILT.new" && touch "$ASSAY_STATE/dropped"
  drop_other_tests "$@"
  redirect_applied_scripts
  list_tree() { find "$ASSAY_WORK" \( ! -type d -o -empty \) -printf '%C@ %p\0' | sort -z; }
  list_tree >"$ASSAY_STATE/before"
  build_around_errors compile "$BUILT.new" "$@" || touch "$BUILT.new/nothing-to-run"
  mv "$BUILT.new" "$BUILT"
  caches=$GRADLE_USER_HOME/caches
  if [ -d "$caches" ]; then
    forget_file_times
    [ "$(du -smc "$caches"/build-cache-* | tail -n 1 | cut -f 1)" -le $LARGEST_BUILD_CACHE_MB ] ||
      rm -rf "$caches"/build-cache-*
    rm -rf "$warm/caches" && cp -a "$caches" "$warm"
    rm -rf "$caches"/build-cache-* # it holds the classes of other trees
  fi
  {
    list_tree | comm -z13 "$ASSAY_STATE/before" - | cut -zd ' ' -f 2-
    find "$BUILT" "$ASSAY_STATE/dropped" "$ASSAY_STATE/project-cache" "$caches" -prune -print0 2>/dev/null
  } | cut -zc 2- >"$products"
}

# Gradle's caches go by content, but for the one that spares it from reading a file whose time is the same.
forget_file_times() {
  rm -f "$GRADLE_USER_HOME"/caches/*/fileHashes/fileHashes.bin
}
