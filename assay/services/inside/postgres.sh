# Any password is accepted, since CI may keep the real one secret.
initialise() { initdb -D "$DATA" -U postgres -A trust -E UTF8 --locale=C.UTF-8 --nosync; }

serve() {
  exec postgres -D "$DATA" -p "$PORT" -k /tmp -h '*' \
    -c fsync=off -c full_page_writes=off -c max_wal_size=256MB -c max_connections=200 "$@"
}

answers() { pg_isready -h 127.0.0.1 -p "$PORT" -U postgres; }

fill() { psql -q -v ON_ERROR_STOP=1 -h 127.0.0.1 -p "$PORT" -U postgres -f "$HERE/accounts.sql"; }
