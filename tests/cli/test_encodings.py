"""Output that is piped under a code page, as on Windows."""

import os
import re
import subprocess

import pytest
from conftest import COMMAND, thorough

SMALL = "--spp 4 --size 8 --max-depth 2"


def output_of(arguments, encoding, folder):
    done = subprocess.run(
        [*COMMAND, *arguments.split()],
        cwd=folder,
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": encoding, "PYTHONWARNDEFAULTENCODING": "1"},
    )
    assert done.returncode == 0, done.stderr
    # A file that is opened with no encoding would get the code page too.
    assert not re.search(rb"tracer\S*\.py:\d+: EncodingWarning", done.stderr)
    return done.stdout.decode(encoding), done.stderr.decode(encoding)


@pytest.mark.parametrize(
    ("arguments", "encoding"),
    [
        ("samplers", "cp1252"),
        ("samplers", "ascii"),
        ("integrate sobol", "cp1252"),
        (f"compare cornell --sampler sobol {SMALL}", "ascii"),
        thorough("explain cornell --size 4 --spp 4 --max-depth 1", "ascii"),
    ],
)
def test_our_symbols_are_spelled_out(arguments, encoding, tmp_path):
    printed, _ = output_of(arguments, encoding, tmp_path)
    assert len(printed) > 200 and "\\u" not in printed


def test_a_name_keeps_the_letters_that_the_code_page_has_and_escapes_the_rest(tmp_path):
    printed, said = output_of(f"compare cornell --sampler é光=sobol {SMALL} -o é光", "cp1252", tmp_path)
    assert "é\\u5149" in printed and "×" in printed and "é\\u5149" in said
