import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-c", "from tracer.cli.main import main; main()"]
ROOT = Path(__file__).parents[1]

# As the command sets them, for the same reasons.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(200_000)


def thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


@pytest.fixture
def run(tmp_path):
    """Runs the real command in an empty folder."""

    def run_command(*arguments, fails=False):
        done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return done

    return run_command


@pytest.fixture(autouse=True, scope="session")
def quick_explanations():
    """Fewer samples for shares and pictures. Commands in a process of their own keep the usual ones."""
    from tracer.api import explain
    from tracer.study import probing

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probing, "ROWS_IN_ALL", 1 << 17)
        patch.setattr(explain, "FINE", probing.Detail(32, 16, 16))
        patch.setattr(explain, "COARSE", probing.Detail(12, 4, 4))
        yield
