# Each target does its own set-up, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --quiet --numprocesses 4 --dist worksteal

# A compiled hnswlib must run on other CPUs than the one that built it.
export HNSWLIB_NO_NATIVE := 1

.PHONY: demo test test-full lint docs bench constraints

demo: .venv/demo
	@$(BIN)/slopegate demo $(ARGS)

test: .venv/dev
	@.ci/need mosquitto gcc systemd-analyze:systemd
	$(PYTEST) -m "not full"

test-full: .venv/dev
	@.ci/need mosquitto chromium qemu-system-arm arm-none-eabi-gcc:gcc-arm-none-eabi \
		pg_ctlcluster:postgresql node:nodejs npm git
	$(PYTEST) -m full

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/python -m docs.generate

bench: .venv/dev
	@.ci/need mosquitto node:nodejs npm
	$(BIN)/python -m benchmarks.peers $(ARGS)

# Pins the newest versions that setup.cfg allows.
constraints:
	rm -rf build/pins && $(PYTHON) -m venv build/pins
	build/pins/bin/pip install --quiet '.[dev,collect]'
	build/pins/bin/pip freeze --exclude slopegate > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The demo has no model, so it skips the large libraries and needs no compiler.
.venv/demo: setup.cfg constraints.txt | $(BIN)/pip
	@echo "Installing into .venv ..."
	@sed -n '/^install_requires/,/^$$/s/^  *//p' setup.cfg \
		| grep -Ev '^(hnswlib|onnx|tokenizers|matplotlib)' | $(PIP) --no-compile --requirement /dev/stdin
	@$(PIP) --no-deps --editable .
	@touch $@

.venv/dev: setup.cfg constraints.txt | $(BIN)/pip
	@.ci/need g++
	$(PIP) --editable '.[dev,collect]'
	@touch .venv/demo $@
