"""Saving takes little more memory than what is saved."""

import tracemalloc

import numpy as np
import pytest
from matplotlib.backends.backend_mixed import MixedModeRenderer
from PIL import Image

import tracer
from tracer.basics import memory
from tracer.report.colors import to_srgb


@pytest.mark.thorough
def test_a_large_result_is_saved_whole_without_a_copy(tmp_path):
    run = tracer.render("cornell", spp=1, replicates=2, size=4).run
    image, mean, variance = np.random.default_rng(0).random((3, 1501, 1400, 3), np.float32)
    result = tracer.Result(run.model_copy(update={"width": 1400, "height": 1501}), image, mean, variance)
    tracemalloc.start()
    try:
        result.save(tmp_path / "a")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 3 * image.nbytes
    loaded = tracer.load_result(tmp_path / "a")
    assert (loaded.image == image).all() and (loaded.variance == variance).all()
    assert (np.array(Image.open(tmp_path / "a.mean.png")) == to_srgb(mean)).all()


def test_a_sheet_rasterises_nothing_into_its_pdf(tmp_path, monkeypatch):
    """Each time would cost a buffer the size of the page, and the page grows with the samplers."""
    buffers, start = [], MixedModeRenderer.start_rasterizing
    monkeypatch.setattr(MixedModeRenderer, "start_rasterizing", lambda self: buffers.append(start(self)))
    tracer.compare("cornell", "sobol", 4, 3, size=8, max_depth=2, output=tmp_path)
    assert (tmp_path / "sheet.pdf").exists() and not buffers


def test_what_cannot_fit_is_refused_before_any_work(monkeypatch):
    assert 1 << 26 < memory.free_bytes() < 1 << 46
    monkeypatch.setattr(memory, "free_bytes", lambda: 10**9)
    for run, cause in (tracer.render, "An image of 8000x8000"), (tracer.compare, "A study with 13 renders"):
        with pytest.raises(tracer.TracerError, match=f"{cause}.* needs about .* and 1.0 GB are free"):
            run("cornell", size=8000, progress=lambda *_: 1 / 0)
