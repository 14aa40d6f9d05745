GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# The race detector needs a C compiler.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
ROUNDS ?= 10

.PHONY: run test faults load fuzz bench lint dist

run:
	go run ./cmd/seqlease demo

test:
	@command -v "$${SEQLEASE_TEST_REDIS_SERVER:-redis-server}" >/dev/null || \
		echo "NOTICE: redis-server is not installed, so the tests that need a real Redis are skipped."
	@test -n "$(RACE)" || echo "NOTICE: cgo is off, so the tests run without -race."
	go test $(RACE) -count 1 ./...

faults:
	go test $(RACE) -count 1 -tags faults -v ./internal/faults

load:
	go test -run '^$$' -bench Burst -benchtime 1x ./internal/e2e
	go test -run '^$$' -bench Steady -benchtime 3s -count 5 ./internal/e2e

fuzz:
	go test -run '^$$' -fuzz FuzzPattern -fuzztime 20s ./rules
	go test -run '^$$' -fuzz FuzzNumber -fuzztime 20s ./rules
	go test -run '^$$' -fuzz FuzzStoredValue -fuzztime 20s ./rules/store

bench:
	scripts/bench $(ROUNDS)

lint:
	@test -z "$$(gofmt -l .)" || { echo "run gofmt -w on:"; gofmt -l .; exit 1; }
	go vet -tags faults ./...
	go run $(GOLANGCI_LINT) run ./...
	cd bench/peers && go vet ./... && go run $(GOLANGCI_LINT) run ./...

dist:
	scripts/dist
