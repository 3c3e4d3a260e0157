"""The command line, and the one place where errors become exit codes."""

import atexit
import copy
import gc
import importlib
import keyword
import os
import signal
import sys
import traceback
from pathlib import Path

import click

from assay.cli.output import outliving_its_reader, writing_to
from assay.errors import AssayError, CancelledError, DiskFullError

COMMANDS = (
    "init",
    "mine",
    "validate",
    "explain",
    "shell",
    "repair",
    "audit",
    "tasks",
    "run",
    "score",
    "report",
    "compare",
    "import",
    "export",
    "doctor",
    "cache",
)
EXIT_FAULT = 3


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(importlib.import_module(f"assay.cli.{module}"), module)
        return _minding_out(command)


def _minding_out(command: click.Command) -> click.Command:
    """The same command, for which an `--out` that cannot be written is bad input."""
    run = command.callback
    if run is None or all(option.name != "out" for option in command.params):
        return command

    def minding(**options: object) -> object:
        with writing_to(Path(str(options["out"]))):
            return run(**options)

    command = copy.copy(command)
    command.callback = minding
    return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="assay")
def assay() -> None:
    """Mine a benchmark from your git history, and measure AI coding tools on it."""


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)  # both unwind, so that nothing is left running
    atexit.register(gc.freeze)  # Python would otherwise search all that was imported for garbage, as it exits
    sys.stdout, sys.stderr = (stream and outliving_its_reader(stream) for stream in (sys.stdout, sys.stderr))
    sys.exit(_run())


def _run() -> int:
    try:
        return int(assay.main(prog_name="assay", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt, CancelledError):
        click.echo("Interrupted. Finished work is saved; repeat the command to resume.", err=True)
        return CancelledError.exit_code
    except AssayError as error:
        _complain(str(error))
        return error.exit_code
    except OSError as error:
        remedy = "\nFree some space, then repeat the command." if DiskFullError.explains(error) else ""
        _complain(
            f"{error.strerror or error}{f': {os.fsdecode(error.filename)}' if error.filename else ''}{remedy}"
        )
    except Exception:  # noqa: BLE001 - Python's own exit code for this is 1, which means "the answer is no"
        traceback.print_exc()
        _complain("This is a fault in Assay. Finished work is saved.")
    return EXIT_FAULT


def _complain(message: str) -> None:
    from assay.reports import printable

    click.echo("Error: " + "\n".join(map(printable, message.split("\n"))), err=True)
