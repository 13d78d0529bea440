PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test train bench lint

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 2

# One example on each core. For other options: make train ARGS="--seed 1"
# Tropico's output waits for the end, so that two progress bars do not share a line.
train: $(VENV)/.train
	@{ said=$$($(BIN)/python examples/train_tropico.py $(ARGS) 2>&1); code=$$?; \
	  printf '\n%s\n' "$$said"; exit $$code; } & \
	$(BIN)/python examples/train_olympics.py $(ARGS); code=$$?; wait $$! && exit $$code

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Installs the extra of that name.
$(VENV)/.%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[$*]"
	touch $@
