"""The command line. Nothing here imports SymPy until a command runs, so `--help` is quick."""

from derive.cli.commands import program
from derive.cli.process import standard_streams, stop_cleanly_on_signals


def main() -> None:
    stop_cleanly_on_signals()
    with standard_streams():
        program(prog_name="derive", windows_expand_args=False)  # x*y is no file pattern
