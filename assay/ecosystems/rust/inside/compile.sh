# Functions that fill $ASSAY_BUILT. For each crate it gets N.run, which says how to run it, or N.errors.

export ASSAY_LINTS=allow
count=0
profile=$CARGO_TARGET_DIR/debug
products=$ASSAY_BUILT/target/debug
mkdir -p "$products/deps" "$products/build" "$profile/incremental"
touch "$CARGO_HOME/own-packages"

unloadable() { # the start of its tests' ids, and why
  printf '%s\n%s\n' "$1" "$2" >"$ASSAY_BUILT/$((count += 1)).errors"
}

compile() { # the crate's root, its kind of harness, its filters, and cargo's arguments
  export ASSAY_CRATE="$1" ASSAY_HARNESS="$2" ASSAY_FILTERS="$3" ASSAY_RECORD="$ASSAY_BUILT/$((count += 1)).run"
  shift 3
  cargo test --quiet "$@" >/tmp/.compiled 2>&1 </dev/null && [ -f "$ASSAY_RECORD" ] ||
    unloadable "$ASSAY_CRATE" "$(head -c 30000 /tmp/.compiled; echo; tail -c +30001 /tmp/.compiled | tail -n 5)"
}

# cargo tells fresh from stale by file times, so it is left nothing of the work tree's packages but rustc's
# incremental cache, which goes by content. What the tests need of them becomes the products.
finish() {
  cd "$profile" || exit
  for package in $(sort -u "$CARGO_HOME/own-packages"); do
    for unit in .fingerprint/"$package"-????????????????; do
      hash=${unit##*-}
      rm -rf "$unit" deps/*-"$hash".d deps/*-"$hash".rlib deps/*-"$hash".rmeta build/*-"$hash"/build?script*
      mv deps/*-"$hash"* "$products/deps" 2>/dev/null
      mv build/*-"$hash" "$products/build" 2>/dev/null
    done
  done
  find . -maxdepth 1 -type f -perm -u+x -exec mv -t "$products" {} +
  rm -rf examples ./*.rlib ./*.d
  # Its cache is copied for every build, so that of crates which were not compiled lately is dropped.
  used=$(find incremental -mindepth 1 -maxdepth 1 -newer "$CARGO_HOME/config.toml" | wc -l)
  ls -td incremental/* 2>/dev/null | tail -n +$((used + 7)) | xargs rm -rf
  # With another layout, such as a foreign target's, the above has missed things.
  if [ -d .fingerprint ] && ! ls -d ../*/debug >/dev/null 2>&1; then return; fi
  cp -rlT .. "$ASSAY_BUILT/target" && cd / && rm -rf "$CARGO_TARGET_DIR"
}
