"""The revision number is a promise that stored work may be continued."""

import numpy as np
import revision_cases

from tracer.engine import revision


def test_the_pixels_are_those_of_this_revision():
    """If a change of pixels is meant, raise REVISION or the sampler's edition, and run revision_cases.py.

    Rounding differs between machines, and now and then sends a path another way.
    """
    stored, images = np.load(revision_cases.STORED), revision_cases.images()
    assert images.keys() == stored.keys()
    agreement = {name: np.isclose(images[name], stored[name], rtol=1e-3, atol=1e-6).mean() for name in images}
    assert {name: share for name, share in agreement.items() if share < 0.97} == {}


def test_the_sources_are_vouched_for():
    assert revision.RENDERER == revision.REVISION, "The renderer's sources have changed. Run `make vouch`."
