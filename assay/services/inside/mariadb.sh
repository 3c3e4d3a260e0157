COMMON="--no-defaults --basedir=$PREFIX/usr --datadir=$DATA --innodb-log-file-size=8M --innodb-use-native-aio=0"

initialise() { mariadb-install-db $COMMON --auth-root-authentication-method=normal --skip-test-db --force; }

serve() {
  exec mariadbd $COMMON --port="$PORT" --socket="$SOCKET" --innodb-flush-log-at-trx-commit=0 \
    --plugin-dir="$PREFIX/usr/lib/mysql/plugin" --character-set-server=utf8mb4 "$@"
}

# It also succeeds when the login is refused.
answers() { mariadb-admin --no-defaults -h 127.0.0.1 -P "$PORT" -u root ping; }

fill() { mariadb --no-defaults -S "$SOCKET" -u root <"$HERE/accounts.sql"; }
