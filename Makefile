# The C code is thin wrappers: more optimisation only slows the first build.
# go-nvml prints pages of deprecation warnings without the last flag.
export CGO_CFLAGS := -O1 -Wno-deprecated-declarations
export CGO_ENABLED := 1
# Where Go's installer, Debian's servers and scripts/needs put their programs.
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/local/go/bin:/usr/sbin:/sbin

PREFIX   ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
FUZZTIME ?= 30s
BENCH    ?= .

.PHONY: run build test test-gpu lint bench fuzz screenshots package install uninstall clean

# Opens the window or, with no display, runs the example in the terminal.
run:
	@scripts/needs run
	@$(MAKE) --no-print-directory build
	@if [ -n "$$DISPLAY" ]; then bin/drover; else \
		echo "There is no display, so here is the example in the terminal."; bin/drover example; fi

build:
	@scripts/needs build
	go build -o bin/drover .

# The tag keeps OpenGL from being compiled a second time. The window's tests drive the real binary.
test: build lint
	@scripts/needs test
	go test -race -tags ci -count=1 -timeout 30m ./...

# Packs the tests that need a real GPU, for a machine with no Go and no network.
test-gpu:
	@scripts/needs build
	scripts/gpu-tests

lint:
	@scripts/needs build lint
	go vet ./...
	golangci-lint run --allow-serial-runners ./...

bench:
	@scripts/needs test bench
	go test -p 1 -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m ./app/internal/bench/... ./engine/internal/master \
		./engine/internal/master/scheduler

fuzz:
	@scripts/needs build
	scripts/fuzz $(FUZZTIME)

screenshots:
	@scripts/needs test
	DROVER_SCREENSHOTS=$(CURDIR)/docs/images go test -count=1 -run Screenshots -timeout 20m ./app/internal/e2e

package:
	@scripts/needs build package
	scripts/package

install: build
	scripts/install bin/drover "$(DESTDIR)$(PREFIX)"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -f bin/drover share/applications/drover.desktop share/pixmaps/drover.png \
		share/bash-completion/completions/drover

clean:
	rm -rf bin dist
