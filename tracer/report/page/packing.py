"""Arrays as text that a page can hold. `shared/numbers.js` unpacks them."""

import base64
import zlib

import numpy as np

LEAST_EXPONENT, DECADES, STEPS_IN_A_DECADE = -24, 36, 900
_HUNDREDTHS = 10.0 ** (2 - LEAST_EXPONENT - np.arange(DECADES))


def data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def deflated(data: bytes) -> str:
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()


def _by_byte(values: np.ndarray) -> bytes:
    """With like bytes brought together, so that they deflate."""
    return values.reshape(-1).view(np.uint8).reshape(-1, values.itemsize).T.tobytes()


def packed(values: np.ndarray) -> str:
    """Exact float32 values."""
    return deflated(_by_byte(np.ascontiguousarray(values, "<f4")))


def _codes(values: np.ndarray) -> np.ndarray:
    """Numbers of three significant digits, counted outwards from zero."""
    least = 10.0**LEAST_EXPONENT
    size = np.fmin(np.fmax(abs(values), least), 9.99 * 10.0 ** (LEAST_EXPONENT + DECADES - 1))
    decade = (np.log10(size) - LEAST_EXPONENT).astype(np.int16)
    steps = np.rint(size * _HUNDREDTHS[decade]).astype(np.int16) + decade * STEPS_IN_A_DECADE - 99
    return steps * ((values >= least).view(np.int8) - (values <= -least).view(np.int8))


def packed_digits(image: np.ndarray) -> str:
    """A map or a colour image, rounded to the three digits that the page shows.

    Each channel is stored as its difference from the last, and each pixel likewise. The sign is folded into
    the lowest bit, so that small differences leave the high byte empty.
    """
    codes = np.array([_codes(channel.ravel()) for channel in np.moveaxis(np.atleast_3d(image), 2, 0)])
    codes[1:] = np.diff(codes, axis=0)
    codes[:, 1:] = np.diff(codes, axis=1)
    return deflated(_by_byte(((codes << 1) ^ (codes >> 15)).astype("<i2", copy=False)))
