# Fetching, with the user's settings. $stored holds files by checksum, at first those that the relay has kept.

. "$ASSAY_SCRIPTS/build.sh"

scratch=$(mktemp -d)
extension=$ASSAY_STATE/extension
fetched=$HOME/.m2/repository
stored=$ASSAY_SCRIPTS/stored
mkdir -p "$stored" "$fetched" "$GRADLE_USER_HOME/init.d" "$extension/META-INF/sisu"

prepare_tool() {
  [ -z "$prepared" ] || return 0
  prepared=true
  (cd "$ASSAY_SCRIPTS" && compile_helpers)
  network=$(java $QUICK -cp "$extension" assay.Network "$scratch")
  [ ! -f "$ASSAY_SCRIPTS/maven-settings.xml" ] || cp "$ASSAY_SCRIPTS/maven-settings.xml" "$HOME/.m2/settings.xml"
  [ ! -d "$ASSAY_SCRIPTS/gradle" ] || cp -R "$ASSAY_SCRIPTS/gradle/." "$GRADLE_USER_HOME"
  echo "<settings><proxies>$(cat "$scratch/proxies.xml")</proxies></settings>" >"$scratch/settings.xml"
  MAVEN_SETTINGS="--global-settings $scratch/settings.xml -Dmaven.repo.local=$fetched"
  use_tools "$extension" "$network"
}

compile_helpers() {
  set -- Network.java
  if has_maven; then
    libraries=$(dirname "$(readlink -f "$ASSAY_TOOLCHAIN/bin/mvn")")/../lib
    set -- -cp "$libraries/*" "$@" TestsOnly.java PomReader.java Fetch.java
    printf 'assay.%s\n' TestsOnly PomReader Fetch >"$extension/META-INF/sisu/javax.inject.Named"
  fi
  javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -nowarn -Xlint:-options -proc:none -source 8 -target 8 \
    -d "$extension" "$@"
}

# Gradle's cache, laid out as the repository that its files came from.
export_gradle_cache() {
  files=$GRADLE_USER_HOME/caches/modules-2/files-2.1
  [ -d "$files" ] || return 0
  find "$files" -type f -printf '%P\n' | while IFS=/ read -r group name version hash file; do
    # A module's description may give a file another place than its name suggests.
    place=$(grep -hsF -A 1 "\"name\": \"$file\"" "$files/$group/$name/$version"/*/*.module |
      sed -En 's/.*"url": "([^":]*)".*/\1/p' | head -n 1)
    target=$(realpath -m "$fetched/$(echo "$group" | tr . /)/$name/$version/${place:-$file}")
    mkdir -p "${target%/*}" && ln -f "$files/$group/$name/$version/$hash/$file" "$target"
  done
}

checksums() {
  (cd "$fetched" && find . -type f ! -name '*.sha1' ! -name '*.repositories' ! -name '*.lastUpdated' \
    ! -name 'maven-metadata*' ! -name '*.properties' -exec sha256sum {} +)
}

# Tests run without the user's settings, so each property that the scripts take from there needs some value.
borrowed_properties() (
  cd "$ASSAY_WORK/$ASSAY_BUILD_ROOT"
  { cat "$ASSAY_SCRIPTS/gradle/gradle.properties" 2>/dev/null || :; env | sed -n 's/^ORG_GRADLE_PROJECT_//p'; } |
    while IFS== read -r name value; do
      grep -rqwF --include='*.gradle' --include='*.gradle.kts' -- "$name" . || continue
      ! grep -qs "^$name *[=:]" gradle.properties || continue
      case $value in
        *://*) value=https://unused.invalid ;;
        *) echo "$value" | grep -qxE 'true|false|[0-9]+(\.[0-9]+){0,2}' || value=unused ;;
      esac
      echo "property $name=$value"
    done
)

resolve() { # the file for the checksums; the folders of tests
  answer=$1
  shift
  prepare_tool
  start_tool lock "$@" && status=0 || status=$?
  export_gradle_cache
  checksums >"$answer"
  has_maven || borrowed_properties >>"$answer"
  return $status
}

fetch() { # a file of coordinates
  prepare_tool
  mkdir "$scratch/fetch" && cd "$scratch/fetch"
  touch repositories
  [ ! -f "$ASSAY_SCRIPTS/locked/repositories" ] || cp "$ASSAY_SCRIPTS/locked/repositories" .
  if has_maven; then
    write_pom "$(sed -E 's/&/\&amp;/g; s|(\S+) (.*)|<repository><id>\2</id><url>\1</url></repository>|' \
      repositories | sort -t '>' -uk 3,3)"
    ASSAY_FETCH=$1 mvn --batch-mode --no-transfer-progress $MAVEN_SETTINGS validate || :
  else
    cp "$ASSAY_SCRIPTS/fetch.gradle" build.gradle && touch settings.gradle
    ASSAY_FETCH=$1 ASSAY_FETCHED=$fetched gradle --console=plain fetch || :
  fi
  checksums | while read -r checksum path; do ln -f "$fetched/$path" "$stored/$checksum"; done
}

write_pom() {
  echo "<project><modelVersion>4.0.0</modelVersion><groupId>assay</groupId><artifactId>fetch</artifactId>
    <version>1</version><repositories>$1</repositories></project>" >pom.xml
}

fill_environment() {
  repository=$ASSAY_STATE/repository
  while read -r checksum path coordinates; do
    [ -f "$stored/$checksum" ] || echo "$coordinates"
  done <"$ASSAY_SCRIPTS/artifacts" >"$scratch/missing"
  [ ! -s "$scratch/missing" ] || fetch "$scratch/missing"
  mkdir -p "$repository" "$ASSAY_SCRIPTS/indexes" && cp -r "$ASSAY_SCRIPTS/indexes/." "$repository"
  [ ! -f "$ASSAY_SCRIPTS/locked/properties" ] || cp "$ASSAY_SCRIPTS/locked/properties" "$ASSAY_STATE"
  cd "$repository"
  sed -E 's|^\S+ (\S+)/.*|\1|' "$ASSAY_SCRIPTS/artifacts" | xargs -r mkdir -p
  while read -r checksum path coordinates; do
    [ -f "$stored/$checksum" ] && cp "$stored/$checksum" "$path" ||
      { echo "Not as locked: $coordinates" && return 1; }
  done <"$ASSAY_SCRIPTS/artifacts"
  [ -n "$prepared" ] || ! has_maven || (cd "$ASSAY_SCRIPTS" && compile_helpers)
  cd "$ASSAY_WORK"
}
