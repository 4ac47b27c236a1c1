version: "2"
run:
  build-tags: [cluster]
  timeout: 15m
linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errorlint
    - funlen
    - gocritic
    - intrange
    - makezero
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    funlen:
      lines: 80
      statements: 50
      ignore-comments: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # A table of cases may be long.
      - path: _test\.go
        linters: [funlen]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lintel-ingress/lintel]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
