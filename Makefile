PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-large lint docs bench bench-long

# The shell reads these from the environment, so quotes and dollar signs in them stay text.
override FOLDER := $(value FOLDER)
override QUERY := $(value QUERY)
export FOLDER QUERY

demo: .venv/installed-demo
	@$(BIN)/python examples/demo.py "$$FOLDER" "$$QUERY"

test: lint
	$(BIN)/pytest -m "not large"

test-large: .venv/installed-dev
	$(BIN)/pytest -m large

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python docs/write_commands.py > docs/commands.md

bench: .venv/installed-dev .venv/installed-peers
	cd benchmarks && ../$(BIN)/python -m board $(FEATURES)

bench-long: .venv/installed-dev .venv/installed-peers
	for name in quality encoding speech scale million counts topics features video classify training syntax writing pictures archive web; do $(BIN)/python benchmarks/$$name.py || exit 1; done
	[ -z "$$CORPUS" ] || $(BIN)/python benchmarks/words.py "$$CORPUS"

.venv/installed-%: pyproject.toml
	@echo "Installing polyvec into .venv with pip. On Linux, PyTorch makes this a download of about 3 GB (7 GB on disk)."
	@[ "$*" != demo ] || echo "Then models come from Hugging Face as files need them: text 92 MB (485 MB if not English), pictures 1.5 GB, speech 295 MB."
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
