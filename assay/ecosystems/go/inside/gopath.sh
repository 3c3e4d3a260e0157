#!/bin/sh
# Fills a GOPATH through the module proxy, which also serves code from before modules.
#   assay-gopath resolve GOPATH ROOT DAY IMPORTS PINS   prints "module version hash dated|undated" for each
#   assay-gopath fetch GOPATH LOCKED
set -u
action=$1 gopath=$2
mkdir -p "$gopath/src" && cd "$(mktemp -d)" && echo 'module scratch' >go.mod || exit
export GO111MODULE=on

field() { sed -n "s/^[[:space:]]*\"$1\": \"\(.*\)\",*$/\1/p" download.json; }
ask() { go list -m -f "$@" </dev/null 2>>complaints; }

place() { # module version
  go mod download -json "$1@$2" >download.json </dev/null || { tee -a complaints <download.json >&2; return 1; }
  mkdir -p "$gopath/src/$1" && cp -R --no-preserve=mode "$(field Dir)/." "$gopath/src/$1"
}

module_of() {
  case $1 in
    github.com/*|bitbucket.org/*|golang.org/x/*) echo "$1" | cut -d / -f 1-3; return ;;
  esac
  for length in 2 3 4; do
    ask '{{.Path}}' "$(echo "$1" | cut -d / -f "1-$length")@latest" && return
  done
  return 1
}

# The proxy cannot be asked for a day's revision, so this bisects the releases.
version_of() {
  revision=$(awk -v module="$1/" 'index($1 "/", module) == 1 { print $2; exit }' "$pins")
  [ -n "$revision" ] && ask '{{.Version}} dated' "$1@$revision" && return
  ask '{{range .Versions}}{{println .}}{{end}}' -versions "$1@latest" | grep -v '^$\|-' >releases
  [ -s releases ] || ask '{{.Version}}' "$1@latest" >releases || return
  low=0 high=$(wc -l <releases)
  while [ "$low" -lt "$high" ]; do
    middle=$(((low + high + 1) / 2))
    made=$(ask '{{.Time.Format "20060102"}}' "$1@$(sed -n "${middle}p" releases)") || made=$day
    if [ "$made" -lt "$day" ]; then low=$middle; else high=$((middle - 1)); fi
  done
  if [ "$low" = 0 ]; then echo "$(head -n 1 releases) undated"; else echo "$(sed -n "${low}p" releases) dated"; fi
}

missing() {
  GO111MODULE=off GOFLAGS= GOPATH=$gopath xargs go list -e -deps -f '{{if not .Dir}}{{.ImportPath}}{{end}}' \
    <"$imports" | grep '^[^/]*\.' | grep -vxFf tried
}

if [ "$action" = fetch ]; then
  while read -r module version hash _; do
    place "$module" "$version" && [ "$(field Sum)" = "$hash" ] && continue
    echo "go: $module@$version: it cannot be had, or does not match its hash"
    exit 1
  done <"$3"
  exit
fi

root=$3 day=$4 imports=$5 pins=$6
: >complaints
echo "$root" | tee tried >placed
while wanted=$(missing); do
  for package in $wanted; do
    echo "$package" >>tried
    # A dependency may import the project, whose later releases hold the fix.
    case $package/ in "$root"/*) continue ;; esac
    module=$(module_of "$package") && ! grep -qxF "$module" placed || continue
    echo "$module" >>placed
    case $root/ in "$module"/*) continue ;; esac
    found=$(version_of "$module") && place "$module" "${found% *}" || continue
    echo "$module ${found% *} $(field Sum) ${found#* }"
  done
done
# A package that is gone may be one that no test needs. A proxy's fault is no answer, and must not be kept.
cat complaints >&2
! grep -Eq 'reading \S+/@(v/\S+|latest): (5[0-9][0-9]|429) ' complaints
