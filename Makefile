# Each distinct set of build flags compiles Kubernetes again, so every target shares one.
# -trimpath stays out: the API server that the tests start finds its files by source path.
export CGO_ENABLED := 0

MODULE := github.com/role-scheduler/role-scheduler
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# Unstamped, upstream's code calls itself v0.0.0-master in its log and in kubernetes_build_info.
KUBERNETES_VERSION := $(shell awk '$$1 == "k8s.io/kubernetes" {print $$2}' go.mod)
KUBERNETES_NUMBERS := $(subst ., ,$(KUBERNETES_VERSION:v%=%))
# Leaving out debug information halves the time to link. With one set of flags, no program is linked twice.
LDFLAGS := -s -w -X $(MODULE)/internal/cli/version.Version=$(VERSION) $(addprefix -X k8s.io/component-base/version., \
	gitVersion=$(KUBERNETES_VERSION) gitMajor=$(word 1,$(KUBERNETES_NUMBERS)) gitMinor=$(word 2,$(KUBERNETES_NUMBERS)))

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
IMAGE_PLATFORMS ?= linux/amd64 linux/arm64
DIST ?= dist
RELEASE_BIN ?= bin/release
RELEASE = go -C hack/release run . -root "$(CURDIR)" -version '$(VERSION)' -ldflags '$(LDFLAGS)' -bin "$(RELEASE_BIN)" -dist "$(DIST)"
INSTALL_DIR = $(or $(GOBIN),$(shell go env GOBIN),$(shell go env GOPATH | cut -d: -f1)/bin)

PROGRAMS := bin/role-scheduler bin/role-controller bin/simulate bin/rolectl
STOCK_PROGRAMS := bin/kube-apiserver bin/kube-controller-manager bin/kube-scheduler

RACE_PACKAGES := ./internal/scheduling/... ./pkg/plugins/... ./internal/controller/...
# These tests of pkg/simulate make several runs at once.
RACE_SIMULATIONS := ^(TestGitpod|TestPlanForGitpod|TestSurvive)$$
# .ci/run gives the compiler more memory. The tests must not inherit that, as some measure the heap.
USUAL_GC := -exec 'env -u GOGC -u GOMEMLIMIT'

FUZZTIME ?= 30s
SCENARIOS ?= 200
SOAKS ?= 20
REST ?= 3m

GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT_PREFIX := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
GOLANGCI_LINT := $(GOLANGCI_LINT_PREFIX)/bin/golangci-lint
# The linter caches findings by content but stores absolute paths. Those from another checkout, or from
# before this one was moved, would miss the path rules of .golangci.yml, so each location has its own cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache/$(firstword $(shell pwd -P | cksum))

PAGE_TOOLS := .tools/node/installed
PAGE_PATH := PATH="$(CURDIR)/.tools/node/bin:$(CURDIR)/hack/page-tools/node_modules/.bin:$$PATH"

# The binaries are phony because go build knows best when they are stale.
.PHONY: build $(PROGRAMS) $(STOCK_PROGRAMS) bin/karpenter install image push dist demo test-programs test test-node sizes truth soak autoscaler race-packages test-race fuzz bench bench-check vet lint lint-page tools generate tidy verify-generated help

build: $(PROGRAMS) ## Build the programs into bin/

bin/role-scheduler bin/role-controller: bin/role-%:
	go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/$*

bin/simulate bin/rolectl: bin/%:
	go build -ldflags '$(LDFLAGS)' -o $@ ./cmd/$*

$(STOCK_PROGRAMS): bin/%:
	go build -ldflags '$(LDFLAGS)' -o $@ k8s.io/kubernetes/cmd/$*

bin/karpenter:
	go -C hack/karpenter build -ldflags '$(LDFLAGS)' -o ../../$@ sigs.k8s.io/karpenter/kwok

# Not go install, which would name the scheduler and the controller after their folders.
install: build ## Install the programs into GOBIN, or else GOPATH/bin
	mkdir -p "$(INSTALL_DIR)"
	install $(PROGRAMS) "$(INSTALL_DIR)"

image: ## Write the image for IMAGE_PLATFORMS into DIST, as an OCI archive
	$(RELEASE) -platforms '$(IMAGE_PLATFORMS)' image

push: ## Build the image and push it to IMAGE=registry/name:tag
	$(RELEASE) -platforms '$(IMAGE_PLATFORMS)' -image '$(IMAGE)' push

dist: ## Write the programs for PLATFORMS, the chart, the Helm plugin and checksums into DIST
	$(RELEASE) -platforms '$(PLATFORMS)' dist

GITPOD := -n gitpod -f examples/gitpod/nodes.yaml -f examples/gitpod/policy.yaml -f examples/gitpod/pods.txt

demo: bin/simulate ## Replay the Gitpod example, and plan the moves that mend it
	bin/simulate $(GITPOD)
	bin/simulate plan $(GITPOD)

test-programs: build $(STOCK_PROGRAMS) bin/karpenter ## Build every program that the tests run into bin/

# The parallel tests mostly wait for a control plane, so more of them run at once than there may be cores.
# test/e2e takes longest, so it starts first.
test: test-programs ## Run every test, those against a real API server included
	PROGRAMS_BUILT=true go test -vet=off $(USUAL_GC) -timeout 45m -parallel 4 ./test/e2e ./...
	go -C hack/release test -vet=off $(USUAL_GC) ./...

# The image has a version of its own, so that the test knows its tag.
test-node: $(STOCK_PROGRAMS) ## Install the image and the chart on two real kubelets, and move a server under load; needs root on Linux
	$(MAKE) image VERSION=test DIST=bin/node IMAGE_PLATFORMS=linux/$$(go env GOARCH)
	go build -o bin/node/server ./test/node/server
	PROGRAMS_BUILT=true go test -vet=off $(USUAL_GC) -count 1 -v ./test/node -built "$(CURDIR)/bin/node"

sizes: ## Hold simulate size to brute force on 200 clusters, and carry 20 answers out on a real control plane
	go test -vet=off -timeout 0 -count 1 -v -run Cheapest ./internal/sim/size -clusters 200
	go test -vet=off -timeout 0 -count 1 -v -run AnswersOfSize ./test/controller -sizings 20

truth: ## Play SCENARIOS generated scenarios on a real control plane and on the simulator, and compare
	go test -vet=off -timeout 0 -count 1 -v -run 'Agrees|Plan|Diff' ./test/truth -scenarios $(SCENARIOS)

soak: ## Change a real cluster at random under the controller, for SOAKS seeds, and see that it comes to rest
	go test -vet=off -timeout 0 -count 1 -v -run Soak ./test/controller -soaks $(SOAKS)

autoscaler: ## Run the tests under a real Karpenter, and watch for REST that it leaves the pods alone
	go test -vet=off -timeout 0 -count 1 -v -parallel 4 -run Karpenter ./test/e2e ./test/controller -rest $(REST)

race-packages: ## Compile what test-race needs, and run nothing
	CGO_ENABLED=1 go list -race -test -export $(RACE_PACKAGES) ./pkg/simulate >/dev/null

test-race: ## Test the index, the plugin, the controller and parallel runs under the race detector, which compiles the scheduler again
	CGO_ENABLED=1 go test -vet=off $(USUAL_GC) -race $(RACE_PACKAGES)
	CGO_ENABLED=1 go test -vet=off $(USUAL_GC) -race -run '$(RACE_SIMULATIONS)' ./pkg/simulate

fuzz: ## Fuzz each parser for FUZZTIME
	@grep -rE --include '*_test.go' -o '^func Fuzz\w+' internal pkg | while IFS=': ' read -r file _ target; do \
		go test -vet=off -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) "./$$(dirname "$$file")" || exit; done

bench: ## Print the tables of docs/performance.md; BENCH_FLAGS='-f cluster.json' replays your own snapshot
	go run ./bench $(BENCH_FLAGS)
	$(if $(BENCH_FLAGS),,go test -vet=off -timeout 0 -run '^$$' -bench 'Throughput|Commands|Size|Controller' -benchtime 1x ./bench)

bench-check: ## Run the short benchmarks, and fail on worse spread or more allocations than the baseline
	go run ./bench --check

vet: ## Run go vet
	go vet ./...
	go -C hack/release vet ./...

lint: $(GOLANGCI_LINT) lint-page ## Run golangci-lint, actionlint and lint-page
	hack/install-tools.sh
	.tools/actionlint/bin/actionlint .github/workflows/*.yml
	$(GOLANGCI_LINT) run
	cd hack/release && ../../$(GOLANGCI_LINT) run

lint-page: $(PAGE_TOOLS) ## Lint and type-check the scripts of the HTML report
	$(PAGE_PATH) biome check --error-on-warnings --config-path hack/page-tools internal/cli/output/html/assets/*.js internal/cli/output/html/assets/document/*.js
	$(PAGE_PATH) tsc -p hack/page-tools

tools: $(GOLANGCI_LINT) $(PAGE_TOOLS) ## Install Chromium, and into .tools/ the other programs that checks use
	hack/install-chromium.sh
	hack/install-node-tools.sh
	hack/install-tools.sh

$(GOLANGCI_LINT):
	hack/install-golangci-lint.sh $(GOLANGCI_LINT_VERSION) "$(CURDIR)/$(GOLANGCI_LINT_PREFIX)"

$(PAGE_TOOLS): hack/install-page-tools.sh hack/page-tools/package-lock.json
	hack/install-page-tools.sh

generate: ## Regenerate the deep copies, the CRD and the plain manifests
	hack/generate.sh

tidy: ## Tidy every go.mod file
	go mod tidy
	go -C hack/tools mod tidy
	go -C hack/karpenter mod tidy
	go -C hack/release mod tidy

verify-generated: ## Fail if make generate or make tidy would change anything
	hack/generate.sh --verify
	go mod tidy -diff
	go -C hack/tools mod tidy -diff
	go -C hack/karpenter mod tidy -diff
	go -C hack/release mod tidy -diff

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "%-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)
