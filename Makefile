PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PLUGIN := src/dsh_telegram/harness/plugin
# The tests often wait, on Telegram's rate limits above all.
WORKERS ?= 5

.PHONY: run demo test test-slow check format catalogues chaos bench test-voice test-local tools

run: .venv/installed
	@$(BIN)/dsh-telegram run $(ARGS)

demo: .venv/dev-installed
	@$(BIN)/python -m tests.kit.demo

test: .venv/dev-installed tools
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal -m "not slow" $(ARGS)

test-slow: .venv/dev-installed tools
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal -m slow $(ARGS)

check: .venv/dev-installed .tools/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m tests.catalogues
	.tools/node_modules/.bin/tsc --project $(PLUGIN) --typeRoots .tools/node_modules/@types

format: .venv/dev-installed
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

# Adds the new sentences to the translations, and takes out those that are gone.
catalogues: .venv/dev-installed
	$(BIN)/python -m tests.catalogues --update

chaos: .venv/dev-installed
	$(BIN)/pytest --quiet --numprocesses $(WORKERS) tests/chaos/safeguards.py
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/dev-installed
	$(BIN)/python -m bench $(ARGS)

# Needs espeak-ng. It has an environment of its own, since converting the model takes PyTorch.
VOICE := .tools/voice
test-voice: $(VOICE)/whisper-tiny/model.bin
	WHISPER_MODEL=$(CURDIR)/$(VOICE)/whisper-tiny $(VOICE)/bin/pytest tests/voice/real_speech.py

$(VOICE)/whisper-tiny/model.bin:
	$(PYTHON) -m venv $(VOICE)
	$(VOICE)/bin/pip install --quiet --editable '.[dev,voice]' transformers torch==2.13.0
	$(VOICE)/bin/ct2-transformers-converter --force --model openai/whisper-tiny --output_dir $(@D) \
		--copy_files tokenizer.json preprocessor_config.json

# Needs llama.cpp's llama-server on PATH.
LOCAL := .tools/local
test-local: .venv/dev-installed $(LOCAL)/smollm2.gguf
	GGUF_MODEL=$(CURDIR)/$(LOCAL)/smollm2.gguf $(BIN)/pytest --capture=no tests/local/real_server.py

$(LOCAL)/smollm2.gguf:
	$(PYTHON) -m venv $(LOCAL)
	$(LOCAL)/bin/pip install --quiet gguf huggingface-hub ml-dtypes safetensors
	$(LOCAL)/bin/python tests/local/make_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct $@

# Without npm, the tests that need pnpm skip and say so.
tools: $(if $(shell command -v npm),.tools/installed)

.tools/installed:
	npm install --silent --prefix .tools --no-package-lock --no-audit --no-fund \
		pnpm@10 typescript@5.9 @types/node@24 playwright-core@1
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/installed
