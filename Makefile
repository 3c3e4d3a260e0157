PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEV_INSTALLED := .venv/installed-dev
# Few of the packages' modules are ever imported, so each is compiled on first use.
INSTALL := $(BIN)/pip install --quiet --no-compile $(PIP_FLAGS) --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 3 --dist worksteal
DEMO := build/demo
SUITE := $(DEMO)/$(if $(REPO),$(notdir $(abspath $(REPO))),readable)-suite

# The tests start Assay hundreds of times, and without byte code each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install install-dev run test test-all test-presets test-real-model test-languages lint lock

install: $(INSTALLED)
install-dev: $(DEV_INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) '.[test]'
	touch $@

$(DEV_INSTALLED): $(INSTALLED)
	$(INSTALL) '.[dev]'
	touch $@

# Mines and validates REPO=path (with FLAGS='--limit 50'). With no REPO it mines a built-in project, and compares
# scripted tools on it.
run: $(INSTALLED) $(if $(REPO),,$(DEMO)/readable)
ifdef REPO
	$(BIN)/assay mine "$(REPO)" --out "$(SUITE)" $(FLAGS)
	$(BIN)/assay validate "$(SUITE)"
else
	@# Bubblewrap starts faster than Docker, and has no image to pull.
	$(BIN)/assay mine $(DEMO)/readable --out $(SUITE) --sandbox bwrap $(FLAGS) || \
		$(BIN)/assay mine $(DEMO)/readable --out $(SUITE) $(FLAGS)
	rm -rf $(DEMO)/readable-run
	$(BIN)/python -m fixtures.demonstration.model $(DEMO)/assay.toml \
		$(BIN)/assay run $(SUITE) --config $(DEMO)/assay.toml --tool demo-steady --tool demo-erratic \
		-n 2 --out $(DEMO)/readable-run
	$(BIN)/assay report $(DEMO)/readable-run --format html >$(DEMO)/report.html
	@echo "Open $(SUITE)/yield.html and $(DEMO)/report.html"
endif

$(DEMO)/readable: fixtures/demonstration/project.py | $(INSTALLED)
	rm -rf $@ $@-suite
	$(BIN)/python -m fixtures.demonstration.project $@

# Needs git, bubblewrap and Python alone.
test: $(INSTALLED)
	$(PYTEST) --quick $(FLAGS)

# Adds the other toolchains, Docker, Chromium, the cluster and the real tools.
test-all: $(DEV_INSTALLED)
	$(PYTEST) -m '' $(FLAGS)

# The part of `test-all` that installs and runs the seven real tools.
test-presets: $(INSTALLED)
	$(BIN)/pytest -m '' tests/trials/test_presets.py $(FLAGS)

# Serves a small open model with llama.cpp, and runs the presets against it. This proves the wire, and is no score.
test-real-model: $(INSTALLED)
	$(INSTALL) '.[real-model]'
	$(BIN)/pytest -m '' -rP tests/trials/test_real_model.py $(FLAGS)

# The part of `test-all` that covers each language's builds and the exports.
test-languages: $(INSTALLED)
	$(BIN)/pytest -m '' tests/ecosystems tests/exchange $(FLAGS)

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict assay
	$(BIN)/lint-imports

# Rewrites constraints.txt with today's versions. Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--no-annotate --no-header --quiet --output-file constraints.txt
