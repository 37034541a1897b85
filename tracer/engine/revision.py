"""Which renderer this is, so that replicates from unlike ones are never pooled.

Most changes to the code change no pixel, and work stored before them must go on. So the renderer has a
revision number, which vouches for one state of the sources. `make vouch` checks that the pixels are still
those of this revision, and then writes the stamp below. A copy that was edited since has a name of its own.
"""

from pathlib import Path

from tracer.basics.sources import source_stamp

REVISION = "1"
"""Raise it with any change to what a sample is worth."""
VOUCHED_SOURCES = "161a39a511d8a756"

SOURCES = source_stamp("engine", "lanes", "samplers", "scene", "transport", without=Path(__file__).name)[:16]
RENDERER = REVISION if SOURCES == VOUCHED_SOURCES else f"{REVISION}+{SOURCES}"
