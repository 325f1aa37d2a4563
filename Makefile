PYTHON ?= python3
# The newest that numba supports.
NEWEST_PYTHON ?= python3.15
DEMO_OUT ?= reports/demo
BIN := .venv/bin
DEMO := plan data/synthetic-pickups.csv.gz --existing data/synthetic-stands.csv --stations 20 \
	--streets data/synthetic-streets.geojson --districts data/synthetic-districts.geojson \
	--landmarks data/synthetic-landmarks.csv --dwell 4min --sample-share 0.25 --stand-share 0.5 --tiles none

.PHONY: app demo test lint bench docs

app: .venv/.has-core
	$(BIN)/geodbscan app

demo: .venv/.has-core
	$(BIN)/geodbscan $(DEMO) --out $(DEMO_OUT)

test: .venv/.has-test tests/browser/node_modules
	$(BIN)/pytest -n 3 --dist loadfile --durations 15 $(ONLY)

.PHONY: test-lowest test-newest
test-lowest test-newest: test-%: build/%/.installed tests/browser/node_modules
	NUMBA_CACHE_DIR=$(CURDIR)/build/$*/numba build/$*/bin/pytest -n 2 --dist loadfile $(ONLY)

# Each declared dependency at its floor. pip cannot resolve downwards, and uv can.
build/lowest/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet uv
	$(@D)/bin/uv pip compile --quiet --python $(@D) --resolution lowest-direct --only-binary :all: \
		--extra dask --output-file $(@D)/floors.txt pyproject.toml
	$(@D)/bin/uv pip install --quiet --python $(@D) --constraint $(@D)/floors.txt --editable '.[test]'
	touch $@

build/newest/.installed: pyproject.toml
	$(NEWEST_PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '.[test]'
	touch $@

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench tests/browser/node_modules
	$(BIN)/python -m benchmarks $(ONLY)

docs: demo .venv/.has-test tests/browser/node_modules
	cp $(DEMO_OUT)/report.html reports/example.html
	$(BIN)/python -m docs.options_page
	$(BIN)/python -m docs.run_notebooks
	$(BIN)/python -m docs.take_pictures

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@ .venv/.has-core

# Without npm the browser tests skip, and say so.
tests/browser/node_modules: tests/browser/package.json
	if command -v npm >/dev/null; then \
		cd tests/browser && npm install --no-package-lock --ignore-scripts --no-audit --no-fund \
		&& touch node_modules; \
	fi
