# Add to .pre-commit-config.yaml, then run `pre-commit install`. reprise must be on PATH.
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: local
    hooks:
      - id: reprise-freezes
        name: no freeze has expired
        entry: reprise freeze check
        language: system
        pass_filenames: false
        always_run: true
        stages: [pre-commit]
      - id: reprise-check
        name: the change makes no test flakier or slower
        entry: reprise check --head HEAD
        language: system
        pass_filenames: false
        always_run: true
        stages: [pre-push]
