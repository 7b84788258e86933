version: "2"

run:
  build-tags: [e2e]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [cancelled] # a task status of the protocol
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and the print functions
    rules:
      - path: _test\.go
        linters: [unparam]
      - path: _test\.go
        text: context-as-argument # helpers take t first

formatters:
  enable: [gofumpt, goimports]
  settings:
    gofumpt:
      module-path: openclaw-slop
    goimports:
      local-prefixes: [openclaw-slop]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
