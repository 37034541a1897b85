import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-c", "from tracer.cli.main import main; main()"]
ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path):
    """Runs the real command in an empty folder."""

    def run_command(*arguments, fails=False):
        done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return done

    return run_command
