PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint lock

demo: .venv/core.installed
	CORPUSMILL_HOME="$${CORPUSMILL_HOME:-$(CURDIR)/.demo}" $(BIN)/corpusmill run examples/papers
	@test -n "$$CORPUSMILL_HOME" || printf '\nTo go on with this corpus:\n  . %s/activate; export CORPUSMILL_HOME="%s"\n' "$(BIN)" "$(CURDIR)/.demo"

test: .venv/test.installed
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

lint: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "corpusmill needs Python 3.11 or later. Name one with: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# pip compiles the libraries' bytecode, without which importing Prefect takes three times as long.
.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-deps --requirement $< --editable .
	$(BIN)/python -m compileall -q src flows tasks providers
	@touch $@

.PRECIOUS: .venv/%.installed

LOCK := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

lock:
	$(LOCK) --extra test --output-file requirements/test.txt
	$(LOCK) --constraint requirements/test.txt --output-file requirements/core.txt
