# run.sh create|start FOLDER
# FOLDER holds `settings`, and `server.sh`, which defines `serve` and `answers`, and may redefine these two.
initialise() { :; } # before the first start
fill() { :; }       # during it

action=$1 HERE=$2
DATA=$HERE/data
. "$HERE/settings" # KIND, PREFIX, PORT, and the server's options as "$@"
PATH=$PREFIX/bin:$PATH
. "$HERE/server.sh"

fail() {
  echo "$KIND: $1"
  tail -n 40 "$HERE/log"
  exit 1
}

# Sends a file to the server, and runs a command on what comes back.
converse() { timeout 60 bash -c 'exec 5<>"/dev/tcp/127.0.0.1/$0" && cat "$1" >&5 && eval "$2" <&5' "$PORT" "$@"; }

launch() {
  serve "$@" >>"$HERE/log" 2>&1 &
  server=$!
  deadline=$(($(date +%s) + 120))
  until answers >/dev/null 2>&1; do
    kill -0 $server 2>/dev/null || fail "the server ended as it started"
    [ "$(date +%s)" -lt $deadline ] || fail "the server did not answer within two minutes"
    sleep 0.05
  done
}

: >"$HERE/log"
mkdir -m 700 "$DATA" && cd "$DATA" || exit
if [ "$action" = start ]; then
  tar -xf "$SAVED" >>"$HERE/log" 2>&1 || fail "its data could not be unpacked"
  launch "$@"
else
  initialise "$@" >>"$HERE/log" 2>&1 || fail "its data folder could not be made"
  launch "$@"
  fill >>"$HERE/log" 2>&1 || fail "its users and databases could not be made"
  kill $server
  wait $server
  # Journals are mostly zeros.
  find . -type f -size +1M -exec sh -c 'cp --sparse=always "$0" "$0.sparse" && mv "$0.sparse" "$0"' {} \;
  tar -c --sparse -f "$SAVED" .
fi
