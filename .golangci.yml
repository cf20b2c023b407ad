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
      # Imports go down this list only: the fronts (pkg/simulate, pkg/snapshot), cli, controller, move, sim, adopt,
      # report, fault, scheduling (with pkg/plugins), input, cluster, policy (with pkg/apis), message.
      # Each rule keeps one layer from the files of those below it. Tests may drive a layer from above.
      rules:
        fronts:
          files: ["**/{internal,pkg}/{cli,controller,move,sim,adopt,report,fault,scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/pkg/simulate, desc: &why imports go down the layers only}
            - {pkg: github.com/role-scheduler/role-scheduler/pkg/snapshot, desc: *why}
        cli:
          files: ["**/{internal,pkg}/{controller,move,sim,adopt,report,fault,scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/cli, desc: *why}
        controller:
          files: ["**/{internal,pkg}/{move,sim,adopt,report,fault,scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/controller, desc: *why}
        move:
          files: ["**/{internal,pkg}/{sim,adopt,report,fault,scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/move, desc: *why}
        sim:
          files: ["**/{internal,pkg}/{adopt,report,fault,scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/sim, desc: *why}
        adopt:
          files: ["**/{internal,pkg}/{report,fault,scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/adopt, desc: *why}
        report:
          files: ["**/{internal,pkg}/{fault,scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/report, desc: *why}
        fault:
          files: ["**/{internal,pkg}/{scheduling,plugins,input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/fault, desc: *why}
        scheduling:
          files: ["**/{internal,pkg}/{input,cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/scheduling, desc: *why}
            - {pkg: github.com/role-scheduler/role-scheduler/pkg/plugins, desc: *why}
        input:
          files: ["**/{internal,pkg}/{cluster,policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/input, desc: *why}
        cluster:
          files: ["**/{internal,pkg}/{policy,apis,message}/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/cluster, desc: *why}
        policy:
          files: ["**/internal/message/**", "!$test"]
          deny:
            - {pkg: github.com/role-scheduler/role-scheduler/internal/policy, desc: *why}
            - {pkg: github.com/role-scheduler/role-scheduler/pkg/apis, desc: *why}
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
      # The node test hands its own folder and programs to its namespaces through the environment.
      - path: ^test/node/
        linters: [gosec]
        text: "G70[23]"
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
