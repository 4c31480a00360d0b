PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

# `make bench` runs these, the headline first; `make bench-full` adds the rest.
CORE := loan-default concrete bias-variance scratch-parity learning-rate early-stopping committee
ALL := $(CORE) $(filter-out $(CORE),$(basename $(notdir $(wildcard experiments/*.yaml))))

.PHONY: install bench bench-full verify reference test lint ui lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(PIP_OPTIONS) --no-deps --requirement requirements.lock --editable .
	touch $@

bench: SPECS = $(CORE)
bench-full: SPECS = $(ALL)
bench bench-full: $(INSTALLED)
	$(BIN)/harness run $(SPECS:%=experiments/%.yaml)
	@echo "Against the committed results:"
	@$(BIN)/harness verify $(SPECS:%=results/reference/%) --against results || true

verify: $(INSTALLED)
	$(BIN)/harness verify $(CORE:%=results/reference/%) --quick

# For maintainers: commit the latest results as the reference.
reference: $(INSTALLED)
	$(BIN)/python benchmarks/keep_reference.py $(ALL:%=results/%)

test: $(INSTALLED)
	$(BIN)/python -m pytest --quiet --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

ui: $(INSTALLED)
	$(BIN)/harness ui

# Needs uv. One version of each library for every supported Python, and no download addresses.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--fork-strategy fewest --no-annotate --no-header --quiet --output-file requirements.lock
