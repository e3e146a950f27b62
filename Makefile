PYTHON ?= python3
BIN := .venv/bin
BELTSORT_DATA ?= ../shared/data
export BELTSORT_DATA
KIT_ARCH ?= arm64
# On a Pi, picamera2 and lgpio come from apt and must be visible in the environment.
VENV_FLAGS := $(if $(wildcard /usr/lib/python3/dist-packages/picamera2),--system-site-packages)

.PHONY: setup demo test test-slow test-browser test-finetune test-system test-system-all
.PHONY: kit lint lint-shell lock factory backbone
setup: .venv/.runtime

.venv/.runtime: pyproject.toml requirements/runtime.txt
	$(PYTHON) -c 'import sys; sys.exit("beltsort needs Python 3.11 or later: try make PYTHON=python3.13" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	$(BIN)/pip install --quiet -r requirements/runtime.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m beltsort.loop.warm_up
	touch $@

.venv/.dev: .venv/.runtime requirements/dev.txt
	$(BIN)/pip install --quiet -r requirements/dev.txt
	touch $@

demo: .venv/.runtime
	$(BIN)/beltsort demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest --numprocesses 2 -m slow

test-browser: .venv/.dev
	$(BIN)/pytest tests/browser

# The system tests need root, and the packages that .ci/run installs.
test-system: .venv/.fuzz
	$(BIN)/pytest tests/system -m "not long" --durations 8

# All of them take about 40 minutes of processor time, which CI does not have.
test-system-all: .venv/.fuzz
	$(BIN)/pytest tests/system --numprocesses 2 --dist loadfile --durations 8

.venv/.fuzz: .venv/.dev requirements/fuzz.txt
	$(BIN)/pip install --quiet -r requirements/fuzz.txt
	touch $@

kit: .venv/.runtime
	$(BIN)/python systemd/make_kit.py --arch $(KIT_ARCH) $(if $(PI_SOURCES),--pi-sources $(PI_SOURCES)) \
		$(if $(MIRROR),--mirror $(MIRROR))

lint-shell:
	shellcheck --external-sources .ci/run systemd/*.sh tests/system/guest/*.sh tests/system/guest/root/usr/local/sbin/*

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv/.dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements/runtime.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml \
		--extra dev --extra export -c requirements/runtime.txt -o requirements/dev.txt

# PyTorch has an environment of its own, so that nothing else can come to depend on it.
.venv-finetune/.ready: pyproject.toml requirements/dev.txt requirements/finetune.txt
	$(PYTHON) -m venv .venv-finetune
	.venv-finetune/bin/pip install --quiet -r requirements/finetune.txt
	.venv-finetune/bin/pip install --quiet --no-deps --editable .
	touch $@

test-finetune: .venv-finetune/.ready
	.venv-finetune/bin/pytest tests/finetune

factory: .venv-finetune/.ready
	.venv-finetune/bin/beltsort finetune $(BELTSORT_DATA)/trashnet/train.csv --epochs 60 \
		--work build/factory --out models/factory.bundle

# Bundles name this file by its hash: keep the released one for as long as they must open.
backbone: .venv/.dev
	$(BIN)/python -m beltsort_tools.export.imagenet $(BELTSORT_DATA)/trashnet/train.csv models/imagenet.onnx
