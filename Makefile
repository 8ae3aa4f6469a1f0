# Each target sets up .venv by itself. It needs Python 3.11 or later: make app PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin

OLDEST := .venv/oldest
NEWEST := .venv/newest
BENCHES := $(addprefix bench-,speed size waiting dashboard accuracy verdict models reduction \
	handover study neighbours search sparse)
# What leans most on the libraries, and runs in a minute or two.
QUICK := tests/api tests/cli/test_commands.py tests/engine/ensembles/test_conformance.py \
	tests/storage/test_old_files.py tests/reading/formats

.PHONY: app test test-oldest test-newest newest lint bench $(BENCHES)

app: .venv/app
	$(BIN)/rpcore app $(ARGS)

test: .venv/dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

test-oldest: $(OLDEST)/ready
	NUMBA_CACHE_DIR=$(OLDEST)/kernels $(OLDEST)/bin/pytest -q -n auto --maxprocesses 4 $(QUICK)

test-newest: newest
	NUMBA_CACHE_DIR=$(NEWEST)/kernels $(NEWEST)/bin/pytest -q -n auto --maxprocesses 4 $(QUICK)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.size
	$(BIN)/python -m benchmarks.waiting
	$(BIN)/python -m benchmarks.dashboard

bench-dashboard: .venv/dev
bench-neighbours: .venv/dev .venv/minilm.npy .venv/e5.npy
bench-reduction: bench-handover
bench-verdict: bench-study
$(BENCHES): .venv/app
	$(BIN)/python -m benchmarks.$(@:bench-%=%) $(ARGS)

.venv/app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

.venv/dev: .venv/app requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@

.venv/%.npy: | .venv/app
	$(BIN)/python -m pip install --quiet "tokenizers>=1" huggingface_hub safetensors
	$(BIN)/python benchmarks/embeddings.py $@ --model $*

# The lower bounds of pyproject.toml, and anndata to show that it installs beside them.
$(OLDEST)/ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet --no-compile anndata \
		$$(sed -n 's/^    "\(.*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml) \
		$$(grep -E '^(hypothesis|openpyxl|pytest)' requirements-dev.txt)
	touch $@

# What `pip install .` would take today, so it is upgraded on every run.
newest:
	$(PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --no-compile --upgrade --upgrade-strategy eager \
		-e . anndata $$(grep -E '^(hypothesis|openpyxl|pytest)' requirements-dev.txt)
