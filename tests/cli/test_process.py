"""What only a real process shows: start-up, pipes, signals and the terminal."""

import os
import signal
import subprocess
import sys

import pytest

ENDLESS = [sys.executable, "-m", "derive", "sample", "exp(-x^2/2)", "-n", "1e12"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def test_help_does_not_wait_for_the_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "derive", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Exit status" in run.stdout
    assert "sympy" not in run.stderr
    assert "numpy" not in run.stderr


@posix
def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen(ENDLESS, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert abs(float(process.stdout.readline())) < 10
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_long_run_shows_progress_and_an_interruption_keeps_the_old_file(tmp_path, stop):
    (tmp_path / "x.csv").write_text("good")
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*ENDLESS, "-o", "x.csv"],
        cwd=tmp_path,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a foreground job
    ) as process:
        os.close(terminal)
        with open(screen, "rb", buffering=0) as shown:
            try:
                seen = b""
                while b"%" not in seen:
                    seen += shown.read(1)
            finally:
                process.send_signal(stop)
            assert process.wait(60) == 128 + stop
    assert b"Drawing" in seen
    assert [file.read_text() for file in tmp_path.iterdir()] == ["good"]
