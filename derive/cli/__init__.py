"""The command line. Nothing here imports SymPy until a command runs, so `--help` is quick."""

import signal
import sys

from derive.cli.commands import program


def main() -> None:
    # As an exception, so that a half-written file is removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    program(prog_name="derive", windows_expand_args=False)  # x*y is no file pattern
