serve() { exec redis-server --port "$PORT" --dir "$DATA" --save "" --protected-mode no "$@"; }

answers() { redis-cli -p "$PORT" ping | grep -E 'PONG|NOAUTH'; }
