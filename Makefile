PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEMO := build/demo
SUITE := $(DEMO)/$(if $(REPO),$(notdir $(abspath $(REPO))),abacus)-suite

.PHONY: install run test test-presets lint lock

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Mines the fixture repository, or REPO=path with FLAGS='--limit 50'.
run: $(INSTALLED) $(if $(REPO),,$(DEMO)/abacus)
	$(BIN)/assay mine "$(or $(REPO),$(DEMO)/abacus)" --out "$(SUITE)" $(FLAGS)
	$(BIN)/assay validate "$(SUITE)"

$(DEMO)/abacus: fixtures/abacus.py | $(INSTALLED)
	rm -rf $@ $@-suite $@-run
	$(BIN)/python -m fixtures.abacus $@

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(FLAGS)

# Installs all six real tools, where `test` installs two.
test-presets: $(INSTALLED)
	ASSAY_TEST_ALL_PRESETS=1 $(BIN)/pytest tests/trials/test_presets.py $(FLAGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict assay
	$(BIN)/lint-imports

# Rewrites constraints.txt with today's versions. Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11.4 --upgrade \
		--no-annotate --no-header --quiet --output-file constraints.txt
