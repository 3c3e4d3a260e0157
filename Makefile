PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEMO := build/demo
SUITE := $(DEMO)/$(if $(REPO),$(notdir $(abspath $(REPO))),abacus)-suite

# The tests start Assay hundreds of times, and without byte code each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install run test test-presets test-real-model test-languages lint lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable '.[dev]'
	touch $@

# Mines and validates REPO=path (with FLAGS='--limit 50'), or else the fixture, on which it also runs a demonstration.
run: $(INSTALLED) $(if $(REPO),,$(DEMO)/abacus)
	$(BIN)/assay mine "$(or $(REPO),$(DEMO)/abacus)" --out "$(SUITE)" $(FLAGS)
	$(BIN)/assay validate "$(SUITE)"
ifndef REPO
	$(BIN)/assay run $(SUITE) --config fixtures/demonstration.toml --tool demo-steady --tool demo-erratic \
		-n 3 --out $(DEMO)/abacus-run
	$(BIN)/assay report $(DEMO)/abacus-run --format html >$(DEMO)/report.html
	@echo "Open $(SUITE)/yield.html and $(DEMO)/report.html"
endif

$(DEMO)/abacus: fixtures/abacus.py | $(INSTALLED)
	rm -rf $@ $@-suite $@-run
	$(BIN)/python -m fixtures.abacus $@

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(FLAGS)

# Installs all six real tools, where `test` installs two.
test-presets: $(INSTALLED)
	$(BIN)/pytest -m '' tests/trials/test_presets.py $(FLAGS)

# Serves a small open model with llama.cpp, and runs every preset against it. This proves the wire, and is no score.
test-real-model: $(INSTALLED)
	$(BIN)/pip install --quiet $(PIP_FLAGS) --constraint constraints.txt --editable '.[real-model]'
	$(BIN)/pytest -m '' -rP tests/trials/test_real_model.py $(FLAGS)

# The slower toolchains and builds, which `test` leaves out.
test-languages: $(INSTALLED)
	$(BIN)/pytest -m '' tests/ecosystems tests/exchange $(FLAGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict assay
	$(BIN)/lint-imports

# Rewrites constraints.txt with today's versions. Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--no-annotate --no-header --quiet --output-file constraints.txt
