#!/bin/sh
# Stands between cargo and rustc. It lists the work tree's packages, and keeps their lints from being errors.
case $CARGO_MANIFEST_DIR/ in
  /work/*)
    echo "$CARGO_PKG_NAME" >>"$CARGO_HOME/own-packages"
    case " $* " in
      *" --cap-lints"*) ;;
      *) exec "$@" --cap-lints "${ASSAY_LINTS:-warn}" ;;
    esac ;;
esac
exec "$@"
