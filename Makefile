# Each target sets up .venv/ first. Choose its Python with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
BIN := .venv/bin
# uv installs PyTorch several times faster than pip does.
INSTALL := $(BIN)/uv pip install --system-certs --python $(BIN)/python --constraints constraints.txt

.PHONY: .env demo test test-quick test-slow benchmark constraints

demo: .venv/installed
	@exec $(BIN)/moodstream demo

test: .venv/installed-dev
	sh tests/install-tools.sh $(BIN)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 3 --dist worksteal

# Under a minute, and starts no server.
test-quick: .venv/installed-dev
	$(BIN)/pytest -m quick

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

# The measurements of docs/performance.md. DATA is the data's folder.
benchmark: .venv/installed-dev
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python -m benchmarks.detect "$(DATA)"
	$(BIN)/python benchmarks/paper_speed.py "$(DATA)" --repeats 1
	$(BIN)/python -m benchmarks.stream "$(DATA)"
	$(BIN)/python -m benchmarks.stream_redis "$(DATA)"
	$(BIN)/python -m benchmarks.console
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python benchmarks/reading.py "$(DATA)/composed/train.zip"

# Passwords for docker-compose.yml. Those that are there already are kept.
.env:
	umask 077; for name in KAFKA REDIS GRAFANA; do grep -qs "^$${name}_PASSWORD=" $@ || \
		echo "$${name}_PASSWORD=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >> $@; done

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
