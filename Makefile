# Every target does its own set-up in $(VENV).

PYTHON ?= python3
VENV ?= .venv
BUILD ?= build
JOBS ?= 2

BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)
export ERRBRIDGE_BUILD_DIR := $(abspath $(BUILD))

# $(call needs,test lint) is the stamps of requirements/test.txt and requirements/lint.txt.
needs = $(1:%=$(VENV)/%.installed)

.NOTPARALLEL:
.PHONY: build demo test test-heavy clean

demo: build
	$(BIN)/python examples/demo.py

build: $(call needs,build)
	$(BIN)/python -m pip install --quiet --no-build-isolation --no-deps --editable . \
	  --config-settings=build-dir=$(BUILD)/package \
	  --config-settings=cmake.define.ERRBRIDGE_WERROR=ON

test: build $(call needs,test)
	$(BIN)/python -m pytest -n $(JOBS) -m "not heavy"

test-heavy: build $(call needs,test heavy)
	$(BIN)/python -m pytest -n $(JOBS) -m heavy

.PHONY: generate
generate:
	PYTHONPATH=python $(PYTHON) -S -m errbridge generate errors \
	  --cpp-out csrc/include --python-out python

clean:
	rm -rf $(BUILD) $(VENV)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: requirements/%.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement $<
	touch $@
