GO ?= go
GOLANGCI_LINT ?= golangci-lint

.PHONY: test lint demo generate build

# Every test, with the race detector where there is a C compiler to support it.
RACE := $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)
test:
	$(if $(RACE),,@echo "WARNING: cgo is off, so the tests run without the race detector")
	$(GO) test $(RACE) ./...

lint:
	$(GO) build ./...
	$(GO) vet ./...
	$(GO) tool nitrogen check ./...
	$(GO) mod tidy -diff
	$(GOLANGCI_LINT) run ./...

generate:
	$(GO) generate ./...
	$(GO) test ./examples/banking -run READMEShowsTheGraph -update

build:
	$(GO) generate ./examples/banking
	CGO_ENABLED=0 $(GO) build -o bin/ ./cmd/nitrogen ./examples/banking

demo: build
	$(GO) run ./examples/banking/demo bin/banking
