"""Large images are worked on a band of rows at a time, so that no whole copy is needed."""

from collections.abc import Iterator

import numpy as np

BAND_PIXELS = 1 << 18
ROWS_IN_A_BLOCK = 16
"""An EXR file deflates this many together."""


def bands_of(image: np.ndarray) -> Iterator[slice]:
    height, width = image.shape[:2]
    rows = max(BAND_PIXELS // (width * ROWS_IN_A_BLOCK), 1) * ROWS_IN_A_BLOCK
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))
