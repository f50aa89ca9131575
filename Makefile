# Each recipe installs the pinned tools that it needs; see docs/testing.md.

.PHONY: build dist test lint integration conformance fuzz servers bench

build: ## the static binary, as bin/reprise
	CGO_ENABLED=0 go build -trimpath -o bin/reprise ./cmd/reprise

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

dist: ## an archive for each of PLATFORMS and their checksums, in dist/
	go run ./internal/dist $(PLATFORMS)

test: ## every test that needs only Go; vet is left to lint
	go test -vet=off ./...

.PHONY: campaign soak planted

FIRST ?= 1
SEEDS ?= 300

# A seed fixes the story but not how its runs interleave, so one alone is played many times.
campaign: ## seeded faults on embedded servers; FIRST=N and SEEDS=N choose the seeds, and SEED=N only one
	cd internal/campaign && GOGC=400 go test -vet=off -timeout $$((600 + $(SEEDS)))s $(if $(SEED),-first $(SEED) -seeds 1 -plays 20,-first $(FIRST) -seeds $(SEEDS))

soak: SEEDS = 10000
soak: campaign ## the same, with 10,000 seeds

planted: ## plants bugs in a build of the campaign, and fails unless it catches each
	GOGC=400 go run ./internal/campaign/planted

PACKAGES ?= ./...

# The linter's cache holds absolute paths, so a checkout that shared it would get another's findings.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/golangci-lint
lint: ## go vet and golangci-lint; PACKAGES=./upcast/... narrows it
	go vet -tags integration,conformance $(PACKAGES)
	dir=$$(.ci/install golangci-lint) && "$$dir/bin/golangci-lint" run $(PACKAGES)

REAL_SERVERS = REPRISE_TEST_KAFKA=$$(.ci/install kafka) && REPRISE_TEST_MINIO=$$(.ci/install minio) && \
	export REPRISE_TEST_KAFKA REPRISE_TEST_MINIO

integration: ## the end-to-end suite on Apache Kafka and MinIO; RUN=Pattern narrows it
	$(REAL_SERVERS) && REPRISE_TEST_PYTHON=$$(.ci/install python) && REPRISE_TEST_FRAMEWORKS=$$(.ci/install frameworks) && \
	REPRISE_TEST_PROMTOOL=$$(.ci/install promtool) && export REPRISE_TEST_PROMTOOL REPRISE_TEST_PYTHON REPRISE_TEST_FRAMEWORKS && \
	REPRISE_TEST_APICURIO=$$(.ci/install apicurio) && export REPRISE_TEST_APICURIO && \
	go test -tags integration -count 1 -timeout 20m -run '$(RUN)' -v ./internal/registry ./internal/e2e ./archive/internal/store

conformance: ## public test suites, from the folder DATA=path
	REPRISE_TEST_DATA='$(abspath $(or $(DATA),$(error name the folder of the suites, as in DATA=../data)))' \
	go test -tags conformance -count 1 -run Conformance -v ./upcast/... ./internal/engine/contract

FUZZ ?= .
FUZZTIME ?= 2m

# By default Go may spend a minute on shrinking each input that is merely new.
fuzz: ## each fuzz target in turn, for FUZZTIME; FUZZ=Pattern narrows them
	@grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9]+' * | sed 's|/[^/]*:func||' | grep -E '$(FUZZ)' | while read -r package target; do \
		echo "$$package $$target" && \
		go test -vet=off -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x "./$$package" || exit; \
	done

ORDERS ?= 100000

servers: ## Apache Kafka, MinIO and a registry, seeded, until Ctrl-C; prints the variables to export
	@$(REAL_SERVERS) && go run ./internal/testenv/servers -orders $(ORDERS)

BENCH ?= .

bench: ## the benchmarks, some on Apache Kafka and MinIO; BENCH=Pattern narrows them
	$(REAL_SERVERS) && REPRISE_TEST_FRAMEWORKS=$$(.ci/install frameworks) && export REPRISE_TEST_FRAMEWORKS && \
	go test -tags integration -p 1 -timeout 60m -run '^$$' -bench '$(value BENCH)' ./upcast ./archive/... ./internal/engine ./internal/bench
