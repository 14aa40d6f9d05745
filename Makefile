GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# The race detector needs a C compiler.
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# Peers' libraries and the browser driver are modules of their own, to stay out of users' builds.
MODULES := $(dir $(shell find . -name go.mod))
ROUNDS ?= 10
FUZZTIME ?= 20s

.PHONY: run test faults browser load fuzz bench lint tidy dist

run:
	go run ./cmd/seqlease demo

test:
	@scripts/notices redis postgresql mariadb race shell
	go test $(RACE) -count 1 ./...

faults:
	@scripts/notices redis postgresql mariadb race
	scripts/faults $(RACE)

browser:
	@scripts/notices redis chromium
	go -C allocator/console/browsertest test -count 1 ./...

load:
	go test -run '^$$' -bench Burst -benchtime 1x ./internal/test/e2e
	go test -run '^$$' -bench Steady -benchtime 1x -count 3 ./internal/test/e2e

fuzz:
	scripts/fuzz $(FUZZTIME)

bench:
	scripts/bench $(ROUNDS)

lint:
	@test -z "$$(gofmt -l .)" || { echo "run gofmt -w on:"; gofmt -l .; exit 1; }
	for module in $(MODULES); do (cd $$module && $(GOLANGCI_LINT) run ./...) || exit; done

tidy:
	for module in $(MODULES); do go -C $$module mod tidy -diff || exit; done

dist:
	scripts/dist
