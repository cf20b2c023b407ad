name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
concurrency: {group: "ci-${{ github.ref }}", cancel-in-progress: true}
jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # In Debian, and as root, make test-node finds its packages and may make its namespaces.
    container: {image: "golang:1.26-bookworm", options: --privileged}
    steps:
    - uses: actions/checkout@v4
      with: {fetch-depth: 0, persist-credentials: false}
    - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && apt-get update && apt-get install --yes bzip2 iproute2
    - uses: mamba-org/setup-micromamba@v2
      with: {init-shell: none}
    - uses: actions/cache@v4
      with:
        path: |
          /go/pkg/mod
          ~/.cache/go-build
        key: go-${{ hashFiles('**/go.sum') }}
    - run: .ci/run
