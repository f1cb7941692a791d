version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    presets:
      - std-error-handling
  settings:
    misspell:
      ignore-rules:
        - overriden # as in cisTEM's exported profiles
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
