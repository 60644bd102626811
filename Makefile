GO ?= go
GOLANGCI_LINT ?= golangci-lint
# The commit whose exported API must keep working.
RELEASE := c508586

.PHONY: test lint interop bench demo generate build

# Every test, with the race detector where there is a C compiler to support it.
RACE := $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)
test:
	$(if $(RACE),,@echo "WARNING: cgo is off, so the tests run without the race detector")
	$(GO) test $(RACE) -timeout 20m ./...

lint:
	set -e; for module in . test; do ( cd $$module; \
		$(GO) build ./...; \
		$(GO) vet ./...; \
		$(GO) tool nitrogen check ./...; \
		$(GO) mod tidy -diff; \
		$(GOLANGCI_LINT) run ./... ); done
	.ci/apidiff $(RELEASE)

interop: test/node_modules
	cd test && $(GO) test -count=1 -timeout 20m ./...

# Requests are measured on one core, and the rest on all.
BENCH := $(GO) test -run '^$$' -benchtime 1x
bench:
	cd test && $(BENCH) ./bench -cpu 1 -bench 'List|Call|Change|StartUp|IdleSessions'
	cd test && $(GO) test ./bench -count=1 -v -run Streams
	cd test && $(BENCH) ./bench -bench 'Generate|Load'
	$(GO) test ./generator -run '^$$' -benchtime 5x -bench Analysis

test/node_modules: test/package-lock.json
	cd test && npm ci
	touch $@

generate:
	$(GO) generate ./...
	cd test && $(GO) generate ./...
	$(GO) test ./examples/banking ./generator/internal/directive -run 'READMEShowsTheGraph|ManualHasTheTable' -update

build:
	$(GO) generate ./examples/banking
	CGO_ENABLED=0 $(GO) build -o bin/ ./cmd/nitrogen ./examples/banking ./examples/gateway

demo: build
	$(GO) run ./examples/banking/demo bin/banking
