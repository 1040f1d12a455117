# Needs only Python 3.11 or later. Everything is installed inside this folder.
PYTHON ?= python3
UV := .tools/bin/uv
RUN := .venv/bin

.PHONY: demo test lint install

demo: | $(UV)
	@$(UV) sync --quiet --locked --all-extras --no-dev --inexact --python $(PYTHON)
	@$(RUN)/sayso demo

test: install
	$(RUN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: install
	$(RUN)/ruff check .
	$(RUN)/ruff format --check .
	$(RUN)/mypy
	$(RUN)/lint-imports

install: | $(UV)
	@$(UV) sync --quiet --locked --all-extras --python $(PYTHON)

$(UV):
	@echo "Setting up. This takes a minute, once."
	@$(PYTHON) -m venv .tools
	@.tools/bin/pip install --quiet --disable-pip-version-check "uv>=0.14,<0.15"
