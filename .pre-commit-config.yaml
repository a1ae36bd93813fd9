# `make hooks` turns these on. They call the tools that requirements/lint.txt pins, and fetch nothing.
repos:
  - repo: local
    hooks:
      - id: generate
        name: the generated code is current
        entry: make --silent generate
        language: system
        files: ^(errors/|python/errbridge/(catalog/|_bridge/kinds\.py))
        pass_filenames: false
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
      - id: clang-format
        name: clang-format
        entry: .venv/bin/clang-format -i
        language: system
        files: ^(csrc|tests|benchmarks|examples)/.*\.(h|cpp|cuh)$
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^python/.*\.pyi?$
        pass_filenames: false
