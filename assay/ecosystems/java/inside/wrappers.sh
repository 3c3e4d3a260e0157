# `./gradlew` and `./mvnw` cannot download, so the locked tool is put where each looks first.

distribution() { sed -En 's/\\//g; s/^distributionUrl\s*=\s*(\S+).*/\1/p' "$1" 2>/dev/null; }

tool_home() { readlink -f "$ASSAY_TOOLCHAIN/bin/$1" | sed 's|/bin/[^/]*$||'; }

md5_in_base_36() {
  set -- $(printf %s "$1" | md5sum | cut -c 1-32 | sed 's/.\{8\}/0x& /g')
  digits=
  while [ $(($1 | $2 | $3 | $4)) -ne 0 ]; do
    rest=0
    for part; do
      shift
      set -- "$@" $((((rest << 32) + part) / 36))
      rest=$((((rest << 32) + part) % 36))
    done
    digits=$(echo 0123456789abcdefghijklmnopqrstuvwxyz | cut -c $((rest + 1)))$digits
  done
  echo "$digits"
}

string_hash() {
  hash=0
  for byte in $(printf %s "$1" | od -An -v -tu1); do hash=$(((hash * 31 + byte) % 4294967296)); done
  printf %x $hash
}

serve_wrappers() ( # the build's folder
  if has_maven; then
    url=$(distribution "$1/.mvn/wrapper/maven-wrapper.properties")
    # Wrappers that need a jar read this file first. The script-only kind reads none.
    echo 'case $0 in *mvnw) exec mvn "$@" ;; esac' >"$HOME/.mavenrc"
    [ -n "$url" ] || exit 0
    for name in "$(basename "$url" .zip)" "$(basename "$url" -bin.zip)"; do
      mkdir -p "$HOME/.m2/wrapper/dists/$name"
      ln -s "$(tool_home mvn)" "$HOME/.m2/wrapper/dists/$name/$(string_hash "$url")"
    done
  else
    url=$(distribution "$1/gradle/wrapper/gradle-wrapper.properties")
    [ -n "$url" ] || exit 0
    folder=$GRADLE_USER_HOME/wrapper/dists/$(basename "$url" .zip)/$(md5_in_base_36 "$url")
    mkdir -p "$folder" && ln -s "$(tool_home gradle)" "$folder/gradle" && touch "$folder/${url##*/}.ok"
  fi
)
