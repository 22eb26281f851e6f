# Every target sets up .venv by itself. ARGS goes to pytest, conform.py or the benchmarks.
PYTHON ?= python3
SHARED ?= ../shared
BIN := .venv/bin

.PHONY: demo test lint conform bench setup

demo: setup
	@$(BIN)/python scripts/demo.py

test: setup
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conform: setup
	@test -f "$(SHARED)/check/conform.py" || \
		{ echo "error: $(SHARED)/check/conform.py is missing; set SHARED to the folder with check/ and corpus/" >&2; exit 2; }
	$(BIN)/python scripts/with_tools.py kustomize flux -- python "$(SHARED)/check/conform.py" $(or $(ARGS),kustomize flux repos)

bench: setup
	@$(BIN)/python -m benchmarks --shared "$(SHARED)" $(ARGS)

# An editable install compiles nothing, and start-up time counts.
setup: .venv/.installed
	@$(BIN)/python -m compileall -q gitops

.venv/.installed: pyproject.toml
	@echo "Setting up .venv" >&2
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "error: Python 3.11 or later is needed; name one with PYTHON=...")'
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
