# Each target sets up .venv/ first. Choose its Python with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
BIN := .venv/bin
# uv installs PyTorch several times faster than pip does.
INSTALL := $(BIN)/uv pip install --system-certs --python $(BIN)/python --constraints constraints.txt

.PHONY: demo test test-slow browser constraints

demo: .venv/installed
	@exec $(BIN)/moodstream demo

test: .venv/installed-dev browser
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

# The tests open the report in a real browser.
browser:
	@if command -v chromium >/dev/null; then :; \
	elif command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null; \
	else echo "The browser tests need chromium on the PATH; install it with your package manager." >&2; fi

# Run after changing the dependencies in pyproject.toml. Versions that still fit are kept.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --system-certs --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev pyproject.toml --output-file constraints.txt

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("moodstream needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
