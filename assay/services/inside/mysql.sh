COMMON="--no-defaults --basedir=$PREFIX --datadir=$DATA --loose-innodb-redo-log-capacity=16M
  --loose-innodb-log-file-size=8M --innodb-use-native-aio=0 --innodb-flush-method=fsync --skip-log-bin"

initialise() { mysqld $COMMON --initialize-insecure "$@"; }

serve() {
  exec mysqld $COMMON --port="$PORT" --socket="$SOCKET" --loose-mysqlx=0 --innodb-flush-log-at-trx-commit=0 "$@"
}

# It also succeeds when the login is refused.
answers() { mysqladmin --no-defaults -h 127.0.0.1 -P "$PORT" -u root ping; }

fill() { mysql --no-defaults -S "$SOCKET" -u root <"$HERE/accounts.sql"; }
