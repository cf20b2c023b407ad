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
    - depguard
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
    depguard:
      # Imports go down this list only: cli, controller, sim, adopt, scheduling (with pkg/plugins), input,
      # cluster, policy (with pkg/apis), message. Each rule allows its own layer and those below it, so
      # none can import the fronts, pkg/snapshot and pkg/simulate. Tests may drive a layer from above.
      rules:
        cli:
          list-mode: lax
          files: ["**/internal/cli/**", "!$test"]
          deny: &upwards
            - pkg: github.com/role-scheduler/role-scheduler/
              desc: imports go down the layers only; see .golangci.yml
          allow:
            - github.com/role-scheduler/role-scheduler/internal/
            - github.com/role-scheduler/role-scheduler/pkg/plugins/
            - github.com/role-scheduler/role-scheduler/pkg/apis/
        controller:
          list-mode: lax
          files: ["**/internal/controller/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/controller
            - github.com/role-scheduler/role-scheduler/internal/sim
            - github.com/role-scheduler/role-scheduler/internal/adopt
            - github.com/role-scheduler/role-scheduler/internal/scheduling
            - github.com/role-scheduler/role-scheduler/pkg/plugins
            - github.com/role-scheduler/role-scheduler/internal/input
            - github.com/role-scheduler/role-scheduler/internal/cluster
            - github.com/role-scheduler/role-scheduler/internal/policy
            - github.com/role-scheduler/role-scheduler/pkg/apis
            - github.com/role-scheduler/role-scheduler/internal/message
        sim:
          list-mode: lax
          files: ["**/internal/sim/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/sim
            - github.com/role-scheduler/role-scheduler/internal/adopt
            - github.com/role-scheduler/role-scheduler/internal/scheduling
            - github.com/role-scheduler/role-scheduler/pkg/plugins
            - github.com/role-scheduler/role-scheduler/internal/input
            - github.com/role-scheduler/role-scheduler/internal/cluster
            - github.com/role-scheduler/role-scheduler/internal/policy
            - github.com/role-scheduler/role-scheduler/pkg/apis
            - github.com/role-scheduler/role-scheduler/internal/message
        adopt:
          list-mode: lax
          files: ["**/internal/adopt/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/adopt
            - github.com/role-scheduler/role-scheduler/internal/scheduling
            - github.com/role-scheduler/role-scheduler/pkg/plugins
            - github.com/role-scheduler/role-scheduler/internal/input
            - github.com/role-scheduler/role-scheduler/internal/cluster
            - github.com/role-scheduler/role-scheduler/internal/policy
            - github.com/role-scheduler/role-scheduler/pkg/apis
            - github.com/role-scheduler/role-scheduler/internal/message
        scheduling:
          list-mode: lax
          files: ["**/internal/scheduling/**", "**/pkg/plugins/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/scheduling
            - github.com/role-scheduler/role-scheduler/pkg/plugins
            - github.com/role-scheduler/role-scheduler/internal/input
            - github.com/role-scheduler/role-scheduler/internal/cluster
            - github.com/role-scheduler/role-scheduler/internal/policy
            - github.com/role-scheduler/role-scheduler/pkg/apis
            - github.com/role-scheduler/role-scheduler/internal/message
        input:
          list-mode: lax
          files: ["**/internal/input/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/input
            - github.com/role-scheduler/role-scheduler/internal/cluster
            - github.com/role-scheduler/role-scheduler/internal/policy
            - github.com/role-scheduler/role-scheduler/pkg/apis
            - github.com/role-scheduler/role-scheduler/internal/message
        cluster:
          list-mode: lax
          files: ["**/internal/cluster/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/cluster
            - github.com/role-scheduler/role-scheduler/internal/policy
            - github.com/role-scheduler/role-scheduler/pkg/apis
            - github.com/role-scheduler/role-scheduler/internal/message
        policy:
          list-mode: lax
          files: ["**/internal/policy/**", "**/pkg/apis/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/policy
            - github.com/role-scheduler/role-scheduler/pkg/apis
            - github.com/role-scheduler/role-scheduler/internal/message
        message:
          list-mode: lax
          files: ["**/internal/message/**", "!$test"]
          deny: *upwards
          allow:
            - github.com/role-scheduler/role-scheduler/internal/message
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
      # The checksums go into the folder that the user names as DIST.
      - path: ^hack/release/publish\.go$
        linters: [gosec]
        text: G703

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
