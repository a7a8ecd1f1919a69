PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
RESULTS = PATH="$(BIN):$$PATH" WITBENCH_HOME="$(CURDIR)" $(MAKE) -f results.mk
PACKAGES := harness scorers systems tasks finetune

.PHONY: install demo test lint bench results

install: .venv/installed

# torch comes first and by its exact version, so that no other package chooses one.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt torch==2.13.0
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

demo: install
	WITBENCH_HOME=build/demo $(BIN)/witbench run demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist worksteal

# The + passes -j on to the inner make.
results: install
	+$(RESULTS)

# With WITBENCH_VLLM set, vLLM is a peer too.
bench: install
	$(BIN)/pip install --quiet -c constraints.txt -e '.[bench]'
	$(RESULTS) checkpoints/t5-small-3step
	set -e; for name in engine command scoring api training sizes; do $(BIN)/python benchmarks/$$name.py; done

# mypy cannot follow `package-dir`, so it gets the installed layout as links.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/tree/witbench
	for name in $(PACKAGES); do ln -sfn ../../../$$name build/tree/witbench/$$name; done
	$(BIN)/mypy $(addprefix -p witbench.,$(PACKAGES))
	$(BIN)/lint-imports
