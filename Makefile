PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
ACTIONLINT ?= actionlint
WORKFLOWS := $(wildcard .github/workflows/*.yml examples/workflows/*.yml)
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
PROXY := agentdiff_action/recorder/proxy
SYSTEM_TESTS := $(filter-out %/test_image.py %/test_workflow.py,$(wildcard tests/system/test_*.py))
DEMO := 'examples/runs/crewai_*.json' 'examples/runs/langgraph_*.json' --tolerance latency=20%

.PHONY: demo test test-slow lint lint-workflows test-system test-container examples golden figures readme schema lock bytecode

demo: $(VENV)/.installed ## Compare the CrewAI and LangGraph traces in examples/
	@$(BIN)/agentdiff-action compare $(DEMO)

test: $(VENV)/.group-test bytecode
	$(BIN)/pytest -n auto -m 'not slow'

test-slow: $(VENV)/.group-test bytecode ## The tests that start many real processes
	$(BIN)/pytest -n auto -m slow

lint: $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-workflows: $(VENV)/.group-lint ## Needs actionlint
	$(ACTIONLINT) $(WORKFLOWS)
	$(BIN)/zizmor --offline --config .github/zizmor.yml action.yml record/action.yml $(WORKFLOWS)

test-system: $(VENV)/.group-test $(VENV)/.group-system bytecode ## Needs Chromium and its driver, curl, npm, micromamba and unshare
	$(BIN)/pytest -rs -n auto --dist loadfile $(SYSTEM_TESTS)

test-container: $(VENV)/.group-test ## Needs Docker, or root and podman
	tests/system/container.sh $(BIN)/pytest

examples: $(VENV)/.group-test $(VENV)/.group-system ## Record the demo's traces and the example evals again
	PATH="$(abspath $(BIN)):$$PATH" examples/record.sh examples/runs
	PATH="$(abspath $(BIN)):$$PATH" examples/record_evals.sh examples/recorded

golden: $(VENV)/.group-test ## Write the golden reports again, after a change that is meant
	WRITE_GOLDEN=1 $(BIN)/pytest --quiet tests/reports/test_golden.py

readme: $(VENV)/.installed ## Make the README's comment and picture again; needs Chromium
	$(BIN)/python docs/refresh_readme.py

figures: $(VENV)/.group-test $(VENV)/.group-system bytecode ## Run the benchmarks, which write their figures into the docs
	for name in noise taps proxy locations replay startup speed; do \
		$(BIN)/python benchmarks/$$name.py || exit; \
	done

schema: $(VENV)/.installed
	$(BIN)/python -c 'from agentdiff_action.reports.json_schema import schema; print(schema())' > docs/report.schema.json
	$(BIN)/python -c 'from agentdiff_action.runfile import schema; print(schema())' > docs/runs.schema.json

lock: $(VENV)/.group-system ## Pin the dependencies of the image, the record action and the proxy again
	$(LOCK) pyproject.toml --upgrade --output-file requirements.txt
	$(LOCK) record/requirements.in --constraints requirements.txt --output-file record/requirements.txt
	$(LOCK) record/replay-requirements.in --constraints requirements.txt --output-file record/replay-requirements.txt
	$(LOCK) $(PROXY)/requirements.in --overrides $(PROXY)/overrides.in --upgrade --only-binary :all: \
		--output-file $(PROXY)/requirements.txt

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile the package.
bytecode: $(VENV)/.installed
	@$(BIN)/python -m compileall -q agentdiff_action

$(VENV)/.installed: pyproject.toml
	@echo "Setting up $(VENV)" >&2
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --upgrade 'pip>=25.1'
	@$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.group-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@
