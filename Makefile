PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
MOA := .venv-moa
LOWEST := .venv-lowest
RUN := $(BIN)/python -m bench.run

# Each of these targets runs the experiment file of its name, with _ for -. ARGS adds overrides: ARGS="seed=0-4".
PAPER := drift-table1 drift-figure1 drift-mu dcbrs-figure1 dcbrs-table1 dcbrs-table2
LEADERBOARD := leaderboard-diverse leaderboard-drift split-mnist-table mir-check
LEADERBOARD += leaderboard-edges leaderboard-noise
LEADERBOARD += leaderboard-banking77 leaderboard-cifar10 leaderboard-long-tail leaderboard-streams leaderboard-events
BEYOND := cover-table cover-unmerged cover-elsewhere recommended-ablation drift-remedy-table drift-remedy-figure
BOARDS ?= diverse drift edges banking77 cifar10
EXPERIMENTS := $(PAPER) $(LEADERBOARD) $(BEYOND) dcbrs-readings memory-sizes
BENCHMARKS := benchmark benchmark-networks benchmark-tables benchmark-tests benchmark-gpu

.PHONY: help install demo test test-hub test-lowest mutants lint smoke paper leaderboard beyond tune $(BENCHMARKS) $(EXPERIMENTS)
.NOTPARALLEL:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-19s %s\n", $$1, $$2}' Makefile
	@printf '\nOne table or figure each:\n'; printf '  %s\n' $(EXPERIMENTS)

install: $(READY) ## build .venv

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: $(READY) ## both papers, small, on MNIST; and grove on a stream
	$(RUN) experiment=demo_dcbrs $(ARGS)
	$(RUN) experiment=demo_drift $(ARGS)
	$(RUN) experiment=demo_stream $(ARGS)

test: $(READY) ## the tests
	$(BIN)/pytest --quiet --numprocesses=auto --maxprocesses=4 -m "not smoke and not hub"

test-hub: $(READY) ## the tests that download a pretrained model
	$(BIN)/pytest --quiet -m hub

test-lowest: ## the tests, with each requirement at its lower bound; needs Python 3.11
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) benchmarks/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/constraints.txt --editable ".[test]"
	$(LOWEST)/bin/pytest --quiet --numprocesses=auto --maxprocesses=4 -m "not smoke and not hub" $(ARGS)

mutants: $(READY) ## how many planted faults the tests catch; ARGS="--seed 1 --count 50"
	$(BIN)/python -m pip install --quiet --editable ".[mutants]"
	$(BIN)/python benchmarks/mutants.py $(ARGS)

smoke: $(READY) ## short sweeps over every option, locally and through submitit
	$(BIN)/pytest --quiet --numprocesses=2 -m smoke

lint: $(READY) ## ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

paper: $(PAPER) ## every table and figure of both papers

leaderboard: $(LEADERBOARD) ## every board, and the checks on Split-MNIST

beyond: $(BEYOND) ## cover, the recommended learner and the drift remedy

tune: $(READY) ## choose the leaderboards' keys on validation data; BOARDS=drift for one
	set -e; for board in $(BOARDS); do $(BIN)/python -m bench.tune experiment=leaderboard_$$board $(ARGS); done

benchmark: benchmark-networks $(if $(ARGS),,benchmark-tables benchmark-tests benchmark-gpu) ## the four below

benchmark-networks: $(READY) ## speed and memory beside plain PyTorch and Avalanche; ARGS names parts
	$(BIN)/python benchmarks/compare.py $(ARGS)
	$(if $(ARGS),,$(BIN)/python benchmarks/memories.py)

benchmark-tables: $(READY) $(if $(shell command -v java),$(MOA)/.installed) ## grove beside MOA, given Java, and River; one prediction
	$(BIN)/python benchmarks/grove.py speed $(if $(shell command -v java),--moa $(MOA)/bin/python) $(ARGS)
	$(BIN)/python benchmarks/grove.py scale
	$(BIN)/python benchmarks/predictor.py
	$(BIN)/python benchmarks/service.py

# CapyMOA needs another version of pandas, and so an environment of its own.
$(MOA)/.installed:
	$(PYTHON) -m venv $(MOA)
	$(MOA)/bin/python -m pip install --quiet capymoa==0.15.1
	touch $@

benchmark-tests: $(READY) ## false alarms and power of the report, the gate and the monitor
	$(BIN)/python benchmarks/significance.py
	$(BIN)/python benchmarks/gate.py
	$(BIN)/python benchmarks/monitor.py

benchmark-gpu: $(READY) ## the part that needs a GPU
	$(BIN)/python benchmarks/gpu.py $(ARGS)

$(EXPERIMENTS): $(READY)
	$(RUN) experiment=$(subst -,_,$@) $(ARGS)
