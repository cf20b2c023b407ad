version: "2"

run:
  # Its lock is one for the whole machine, and would fail a run beside another checkout's.
  allow-parallel-runners: true

linters:
  # govet is absent because make vet runs it.
  default: none
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errcheck
    - errorlint
    - gocritic
    - gosec
    - ineffassign
    - misspell
    - nilerr
    - nolintlint
    - revive
    - staticcheck
    - testifylint
    - unconvert
    - unused
  settings:
    errcheck:
      check-type-assertions: true
    gosec:
      excludes:
        - G104 # errcheck reports unchecked errors.
        - G115 # Counts and sizes are bounded by internal/input/limits, which it cannot see.
        - G304 # Reading the files that the user names is the programs' job.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets:
      - std-error-handling
    rules:
      # Tests seed their random numbers and run the programs that they build.
      - path: (_test\.go$|^test/)
        linters: [gosec]
        text: "G(204|404)"

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/role-scheduler/role-scheduler

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
