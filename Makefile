# Quoted for the shell, so that a value may hold anything.
quote = '$(subst ','\'',$(1))'

STAMP   := $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
LDFLAGS := -s -w -X github.com/rehearse-dev/rehearse/internal/host/version.stamped=$(STAMP)
FUZZTIME ?= 15s
RESULTS ?= .rehearse/results
RECORD  ?= .rehearse/record
JUNIT   ?= .rehearse/junit.xml
SUITE    = -test.timeout=0 -ginkgo.timeout=24h -ginkgo.v -ginkgo.silence-skips -ginkgo.fail-on-empty \
           -ginkgo.junit-report=$(call quote,$(JUNIT)) -backend=$(call quote,$(BACKEND)) -results=$(call quote,$(RESULTS))
LINTERS  = $(CURDIR)/.rehearse/linters
RELEASER = $(CURDIR)/.rehearse/goreleaser

# Helm brings kustomize, whose Go plugins would need a C linker: slow, and a larger binary.
TAGS := kustomize_disable_go_plugin_support
# The linker drops debugging information, so the compiler need not make it.
export GOFLAGS := $(shell go env GOFLAGS) -tags=$(TAGS) -gcflags=all=-dwarf=false
# The compiler is quicker with less garbage collection.
COMPILE := GOGC=400 GOMEMLIMIT=1500MiB go

.DEFAULT_GOAL := help
.PHONY: help build tools e2e e2e-upstream mutants coverage test test-race test-faults test-kind oracle fuzz bench soak record record-page lint snapshot release

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/rehearse
	@echo 'Building rehearse. The first build takes a few minutes.'
	@$(COMPILE) build -ldflags='$(LDFLAGS)' -o bin/rehearse ./tools/rehearse
ifneq ($(shell go env GOOS),linux)
	@echo 'Building it for Linux too, for the container in which simulated runs go.'
	@GOOS=linux CGO_ENABLED=0 $(COMPILE) build -ldflags='$(LDFLAGS)' -o bin/rehearse-linux ./tools/rehearse
endif

tools: build ## Install OpenTofu, Kubernetes and the sandbox's tools, and check this machine
	@bin/rehearse doctor --install

e2e: ## Run the Ginkgo suite: [SCENARIO=…] [MODULE=…] [VERSION=…] [BACKEND=…] [LABELS=…] [SHARED_PROJECT=1]
	@echo 'Building the suite. The first build takes a few minutes.'
	@$(COMPILE) test -c -vet=off -ldflags='$(LDFLAGS)' -o bin/e2e.test ./e2e
	@mkdir -p $(call quote,$(dir $(JUNIT)))
	@bin/e2e.test -test.run=TestE2E $(SUITE) -ginkgo.label-filter=$(call quote,scenario$(if $(LABELS), && ($(LABELS)))) \
		-scenario=$(call quote,$(SCENARIO)) -module=$(call quote,$(MODULE)) -version=$(call quote,$(VERSION)) \
		-shared-project=$(call quote,$(or $(SHARED_PROJECT),false))

# Runs the suite in e2e/$(1), which needs the real module.
define upstream-suite
	@$(COMPILE) test -c -vet=off -tags=$(TAGS),upstream -ldflags='$(LDFLAGS)' -o bin/$(1).test ./e2e/$(1)
	@mkdir -p $(call quote,$(dir $(JUNIT)))
	@$(if $(PROCS),go run github.com/onsi/ginkgo/v2/ginkgo -v --silence-skips --procs=$(call quote,$(PROCS)) bin/$(1).test --,bin/$(1).test) \
		$(SUITE) -ginkgo.label-filter=$(call quote,$(LABELS))
endef

e2e-upstream: ## Hold the real module to its known verdicts: [LABELS=…] [BACKEND=…] [PROCS=2]
	$(call upstream-suite,upstream)

mutants: ## Try one-line mistakes in the real module, and count those that are stopped: [LABELS=…] [PROCS=2]
	$(call upstream-suite,mutants)

# Drills fail, and matrix then exits with 1. Only passes count.
coverage: build ## Run the bundled scenarios, and print which resources and inputs they exercise: [VERSION=…]
	bin/rehearse matrix --module upstream --versions $(call quote,$(or $(VERSION),latest)) --results .rehearse/coverage || [ $$? != 2 ]
	@go run ./e2e/coverage -version $(call quote,$(or $(VERSION),latest)) -results .rehearse/coverage

test: export REHEARSE_OFFLINE = 1
test: tools ## Run every test that needs no network
	go test -vet=off -timeout=30m ./...
	cd e2e/example && go test -vet=off ./...

test-race: ## Run those tests under the race detector
	GOFLAGS='$(GOFLAGS) -race' REHEARSE_OFFLINE=1 go test -vet=off -timeout=2h ./...

# Only our packages are instrumented, so the libraries come from the build cache.
# Go's fuzzer at times reports the end of its own time as a failure, with no input.
fuzz: ## Fuzz each parser, and keep a failing input under its testdata: [FUZZTIME=15s]
	@set -e; mkdir -p bin; for package in $$(grep -rl --include='*_test.go' '^func Fuzz' internal | sed 's|/[^/]*$$||' | sort -u); do \
		go test -c -vet=off -gcflags='github.com/rehearse-dev/rehearse/...=-d=libfuzzer' -o bin/fuzz.test ./$$package; \
		for name in $$(grep -ho '^func Fuzz[A-Za-z0-9_]*' $$package/*_test.go | cut -c6-); do \
			echo "$$package $$name"; \
			(cd $$package && REHEARSE_OFFLINE=1 '$(CURDIR)/bin/fuzz.test' -test.run='^$$' -test.fuzz="^$$name\$$" \
				-test.fuzztime=$(call quote,$(FUZZTIME)) -test.fuzzminimizetime=20x -test.parallel=1 -test.fuzzcachedir='$(CURDIR)/.rehearse/fuzz/'$$package) \
				>bin/fuzz.log 2>&1 || grep -qx ' *context deadline exceeded' bin/fuzz.log || { cat bin/fuzz.log; exit 1; }; \
			grep '^fuzz: elapsed' bin/fuzz.log | tail -n 1; \
		done; \
	done

test-faults: tools ## Put whole runs through kill -9, full disks, damaged caches and endless scripts
	go test -vet=off -count=1 -timeout=60m -tags=$(TAGS),faults ./e2e/faults

test-kind: ## Run the suite on kind, with no container registry (needs root)
	e2e/kind/test.sh

oracle: tools ## Hold our cloud controller to each real one in REHEARSE_PROGRAMS
	go test -vet=off -count=1 -timeout=60m -tags=$(TAGS),upstream ./internal/sim/programs/ccm/oracle

bin/measure.test: tools
	@$(COMPILE) test -c -vet=off -tags=$(TAGS),upstream -ldflags='$(LDFLAGS)' -o $@ ./e2e/measure

bench: bin/measure.test ## Measure runs of the real module, on an idle machine: [BENCH=Pass|Failure|Scale|Upgrade|StartChecks|Matrix] [ROUNDS=3]
	@bin/measure.test -command=bin/rehearse -test.run='^$$' -test.bench=$(call quote,$(or $(BENCH),.)) -test.benchtime=$(or $(ROUNDS),3)x

soak: bin/measure.test ## Look for flakes in rounds of ten runs: [MODULE=sample|upstream] [ROUNDS=10]
	@bin/measure.test -command=bin/rehearse -test.v -test.run=Soak -module=$(call quote,$(or $(MODULE),sample)) -rounds=$(or $(ROUNDS),10)

record: build ## Run scenarios across releases, and rewrite the known regressions from that
	bin/rehearse matrix default csi-disabled --module upstream --versions '>=2.0.0' --results $(call quote,$(RECORD)) || [ $$? != 2 ]
	bin/rehearse matrix nginx --module upstream --versions '>=2.20.0' --results $(call quote,$(RECORD)) || [ $$? != 2 ]
	$(MAKE) record-page

record-page: build ## Rewrite the known regressions from the results in RECORD
	bin/rehearse report $(call quote,$(RECORD)) --json | jq '[.windows[] | {signature, first_bad, last_bad, fixed_in, fixed_by}] | unique' > bin/windows.json
	sed '/^<!-- generated/q' docs/known-regressions.md > bin/known-regressions.md
	bin/rehearse report $(call quote,$(RECORD)) --format markdown | sed '1d; /^## kube-hetzner/,+1d; /^### Verdicts/,/earlier runs differ/d; s/^###/##/' | cat -s >> bin/known-regressions.md
	test -s bin/windows.json && mv bin/windows.json internal/regress/known/ && mv bin/known-regressions.md docs/

# A shared cache would bring the findings of another checkout, with its paths.
lint: export GOLANGCI_LINT_CACHE = $(LINTERS)/cache
lint: $(LINTERS) ## Run go vet, golangci-lint and actionlint
	go vet -tags=$(TAGS),upstream,engine,faults ./...
	cd e2e/example && go vet -tags=$(TAGS),upstream,engine,faults ./...
	$(LINTERS)/bin/golangci-lint run ./...
	cd e2e/example && $(LINTERS)/bin/golangci-lint run ./...
	$(LINTERS)/bin/actionlint

snapshot: $(RELEASER) ## Build a release's archives into dist/, and publish nothing
	$(RELEASER)/bin/goreleaser release --clean --snapshot

release: $(RELEASER) ## Publish the tag at HEAD on GitHub, as the release workflow does
	$(RELEASER)/bin/goreleaser release --clean

$(RELEASER):
	micromamba create --yes --quiet --prefix '$@' --override-channels --channel conda-forge goreleaser=2.11.2

$(LINTERS):
	micromamba create --yes --quiet --prefix '$@' --override-channels --channel conda-forge golangci-lint=2.12.2 actionlint=1.7.12
