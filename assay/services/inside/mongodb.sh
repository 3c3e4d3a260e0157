# No shell comes with newer releases, so commands go as ready-made messages, and replies are searched as hex.
OK=016f6b00000000000000f03f     # ok: 1.0
PRIMARY=0869736d61737465720001 # ismaster: true

send() { converse "$HERE/$1.message" 'head -c $(($(od -An -N4 -td4) - 4))' >"$HERE/reply"; }
replied() { od -An -v -tx1 "$HERE/reply" | tr -d ' \n' | grep -q "$1"; }

serve() {
  ! grep -qs . /proc/net/if_inet6 || set -- --ipv6 "$@"
  exec mongod --dbpath "$DATA" --port "$PORT" --bind_ip_all --wiredTigerCacheSizeGB 0.25 \
    --wiredTigerEngineConfigString 'log=(prealloc=false,file_max=10MB)' \
    --setParameter diagnosticDataCollectionEnabled=false "$@"
}

# A replica set takes writes only once it has been initiated, and has elected its one member.
answers() {
  [ "$action" = start ] || [ ! -f "$HERE/initiate.message" ] || send initiate
  send hello && replied $PRIMARY
}

fill() {
  for message in "$HERE"/user-*.message; do
    [ -f "$message" ] || continue
    send "$(basename "$message" .message)" && replied $OK || { tr -cd ' -~' <"$HERE/reply"; return 1; }
  done
}
