"""Rust: every problem imports three crates, which are compiled once. A check then needs no cargo."""

from assay.ecosystems.base import SCRIPTS
from assay.exchange.humaneval.harnesses.base import PASSED, Harness

_CRATES = {"md5": "0.7.0", "rand": "0.4.6", "regex": "1.7.1"}
_THEIR_CRATES = {"aho-corasick": "0.7.20", "libc": "0.2.139", "memchr": "2.5.0", "regex-syntax": "0.6.28"}
_SETUP = f"""\
mkdir src && touch src/lib.rs && cat >Cargo.toml <<END
[package]
name = "libraries"
version = "0.0.0"
[dependencies]
{"".join(f'{name} = "={version}"{chr(10)}' for name, version in (_CRATES | _THEIR_CRATES).items())}END
mkdir -p ~/.cargo && for name in config credentials; do
  [ ! -f {SCRIPTS}/cargo-$name.toml ] || cp {SCRIPTS}/cargo-$name.toml ~/.cargo/$name.toml
done
CARGO_PROFILE_DEV_DEBUG=false cargo build --quiet
cp target/debug/deps/*.rlib $ASSAY_PREFIX"""
_RUN = f"""\
rustc --edition 2021 --test -A warnings -C strip=debuginfo -L $ASSAY_PREFIX/ \\
  {" ".join(f"--extern {name}" for name in _CRATES)} -o /tmp/tests tests.rs &&
  /tmp/tests --logfile /tmp/outcomes graded:: && grep -q '^ok graded::' /tmp/outcomes &&
  echo passed >{PASSED}"""


HARNESS = Harness(
    title="Rust",
    file="solution.rs",
    specs=("rust 1.83.*", "gcc 12.*"),
    setup=_SETUP,
    run=_RUN,
    tests=lambda entry: {
        "tests.rs": f'include!("solution.rs");\n\nmod graded {{\nuse super::*;\n{entry.test}\n}}\n'
    },
)
