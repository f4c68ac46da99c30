version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - nilerr
    - revive
    - unconvert
    - unparam
  exclusions:
    rules:
      # The generator's operations are general, however few kernels use one.
      - path: nn/internal/kernel/lane\.go
        linters: [unparam]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
