GOAL ?= examples/primes.md
PORT ?= 8099
BIN := .venv/bin

.PHONY: api run replay test test-lab lint bench scripted-model

run:
	@scripts/setup run
	$(BIN)/ari run "$(GOAL)" --profile laptop

replay:
	@scripts/setup run
	$(BIN)/ari replay examples/recorded --seeds 2

test:
	@scripts/setup test
	$(BIN)/pytest -q -n 4 --dist loadgroup --no-loadscope-reorder

test-lab:
	@scripts/setup lab
	$(BIN)/pytest -q -m lab

lint:
	@scripts/setup lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@scripts/setup test >&2
	@$(BIN)/python -m benchmarks $(BENCH)

api:
	@scripts/setup test
	$(BIN)/python -m ari_orchestrator.web.documents api

scripted-model:
	@python3 -m tests.scripted $(PORT)
