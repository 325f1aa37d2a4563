"""How the command's process ends."""

import os
import subprocess
import sys

from tests.builders import CASES

PLAN = "-m", "geodbscan", "plan", CASES / "clean.csv", "--eps", "50", "--min-samples", "10"


def test_the_command_can_be_profiled(tmp_path):
    command = [sys.executable, "-m", "cProfile", *PLAN, "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("3 stations")
    assert "function calls" in done.stdout
    assert "(find_hotspots)" in done.stdout


def test_output_that_nobody_reads_is_no_fault(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, *PLAN, "--out", tmp_path / "out"],
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
    )
    os.close(writer)
    assert done.returncode == 0
    assert "BrokenPipeError" not in done.stderr
