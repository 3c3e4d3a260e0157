serve() { exec memcached -p "$PORT" "$@"; }

answers() {
  printf 'version\r\n' >"$HERE/question"
  converse "$HERE/question" 'head -n 1' | grep VERSION
}
