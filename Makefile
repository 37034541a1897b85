PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
# A folder with cornell-box, veach-mis, veach-bidir, veach-ajar and staircase: see docs/performance.md.
PUBLIC_SCENES ?= ../shared/scenes

.PHONY: demo test test-all test-firefox test-oldest test-windows lint vouch bench verdicts gallery

demo: $(READY)
	$(BIN)/tracer compare cornell -o renders/demo

# Many tests start the command afresh, which is slow wherever Python is told not to keep bytecode.
test: $(READY)-dev
	$(BIN)/python -m compileall -q tracer
	$(BIN)/pytest -n auto -rs

test-all: $(READY)-dev
	$(BIN)/pytest -n auto -rs -m ''

# The pages' tests use Chromium. These are the same, and need firefox and geckodriver on the PATH.
test-firefox: $(READY)-dev
	TRACER_TEST_BROWSER=firefox $(BIN)/pytest -rs tests/report/test_page.py

# With every dependency at the lower bound that pyproject.toml declares.
test-oldest:
	$(PYTHON) -m venv build/oldest
	build/oldest/bin/python -m pip install --quiet --editable '.[dev]' \
		$$(grep -o '"[^"]*>=[0-9.]*' pyproject.toml | grep -v -e '^">' -e hatchling | tr -d '"' | sed 's/>=/==/')
	build/oldest/bin/pytest -n auto -rs

test-windows:
	sh tests/under_wine.sh

lint: $(READY)-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# After any change to the renderer's sources: see tracer/engine/revision.py.
vouch: $(READY)-dev
	$(BIN)/pytest -q tests/engine/test_revision.py -k pixels
	$(BIN)/python -c "import pathlib, tracer.engine.revision as r; p = pathlib.Path(r.__file__); \
		p.write_text(p.read_text().replace(r.VOUCHED_SOURCES, r.SOURCES))"

bench: $(READY)-dev
	$(BIN)/python benchmarks/speed.py $(PUBLIC_SCENES)

verdicts: $(READY)-dev
	$(BIN)/python benchmarks/verdicts.py $(PUBLIC_SCENES)

gallery: $(READY)
	$(BIN)/python docs/figures/regenerate.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(READY): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(READY)-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(READY)
