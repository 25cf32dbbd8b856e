# `make demo` and `make test` install what they miss. The rest only use it.

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --match 'v*' 2>/dev/null)),0.1.0)
# Programs that tests need and Debian lacks (see scripts/deps).
export BELAY_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/belay-test/tools
export PATH := $(PATH):$(BELAY_TOOLS)/bin

# Tests spend most of their time waiting on sandboxes, so two packages run at once. `make lint` runs vet.
TEST = BELAY=$(CURDIR)/bin/belay go test -trimpath -vet=off -count=1 -p 2 -timeout 20m $(TESTFLAGS)
RACE ?=
# SQLite is translated from C, and checking its pointers would only slow it. Its race instrumentation must stay:
# the linker may take generic code of package sync from it, and the detector would then report false races.
# scrypt shares nothing, and would take over a minute.
DETECTOR = -race '-gcflags=modernc.org/...=-d=checkptr=0' -gcflags=golang.org/x/crypto/scrypt=-race=false
DETECT = $(if $(RACE),$(DETECTOR))
# The race detector would hold up each of the many short commands for a second.
export GORACE ?= atexit_sleep_ms=0
# Property tests try the same cases each time. RAPID_SEED=0 tries new ones.
export RAPID_SEED ?= 1

.PHONY: build ui demo check test race safety prompts clients image kubernetes lint lint-go apps bench vm hosts package install uninstall clean

build: ui
	CGO_ENABLED=$(if $(RACE),1,0) go build -trimpath $(DETECT) \
		-ldflags '-s -w -X github.com/belay-host/belay/internal/person/cli.version=$(VERSION)' -o bin/ ./cmd/belay ./cmd/belay-model
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o bin/ ./cmd/belay-guest ./cmd/belay-office ./cmd/belay-kubernetes

ui: ui/node_modules/.package-lock.json
	npm --prefix ui run --silent build

ui/node_modules/.package-lock.json: ui/package-lock.json
	@command -v npm >/dev/null || scripts/deps build
	npm --prefix ui ci --no-audit --no-fund

demo:
	scripts/deps demo
	$(MAKE) build
	bin/belay demo

# The fast loop: every test that starts no sandbox and no app, the house rules, and the window's types.
check: ui/node_modules/.package-lock.json
	CGO_ENABLED=0 go test -trimpath -vet=off $$(go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | \
		awk '!/internal\/testing\/|\/e2e\/|\/bench / {print $$1}')
	CGO_ENABLED=0 go test -trimpath -vet=off ./e2e/house -run 'ImportRules|Documented|ToolSchemas|CommandsAndFlags|Reference|WindowTypes'
	npm --prefix ui run --silent check

test:
	scripts/deps test
	$(MAKE) build
	CGO_ENABLED=$(if $(RACE),1,0) $(TEST) $(DETECT) ./...

# The packages that share state, under the race detector. `make test RACE=1` puts everything under it.
race:
	scripts/deps test
	$(MAKE) build
	CGO_ENABLED=1 $(TEST) $(DETECTOR) ./internal/gate/... ./internal/proxy/... ./internal/run/... ./ledger/... ./ladder/... ./browser/...

# Cards for each real change, on seven apps with no shipped rule. `make test` runs a short part.
prompts:
	scripts/deps test
	scripts/deps prompts
	$(MAKE) build
	CGO_ENABLED=0 $(TEST) -timeout 1h -v ./e2e/prompts -all

safety:
	scripts/deps test
	$(MAKE) build
	CGO_ENABLED=0 $(TEST) -v ./e2e/safety

# The real Claude Code, Codex and Gemini CLI. `make test` runs one of these nine.
clients:
	scripts/deps test
	$(MAKE) build
	CGO_ENABLED=0 $(TEST) -v ./e2e/clients -all

# The image of a sandbox's pod. PACKAGES names more Debian packages for it.
image:
	scripts/deps image
	$(MAKE) build
	packaging/image $(VERSION)

# The Kubernetes engine on a real control plane, with a stand-in for the node. It needs root.
kubernetes: image
	scripts/deps kubernetes
	rm -rf dist/unpacked && umoci raw unpack --image dist/image:$(VERSION) dist/unpacked
	CGO_ENABLED=0 go test -trimpath -c -o dist/sandbox.test ./sandbox
	CGO_ENABLED=0 $(TEST) -tags kubernetes ./e2e/kubernetes -rootfs $(CURDIR)/dist/unpacked -conformance $(CURDIR)/dist/sandbox.test

# The packages that have files for macOS or Windows are linted for those too.
LINT = CGO_ENABLED=0 GOFLAGS=-trimpath golangci-lint run
lint-go:
	scripts/deps lint
	$(LINT) ./...
	for os in darwin windows; do \
		GOOS=$$os $(LINT) $$(find . -name "*_$$os.go" -not -path './ui/*' -exec dirname {} + | sort -u) || exit; done

lint: lint-go ui/node_modules/.package-lock.json
	npm --prefix ui run --silent lint
	npm --prefix ui run --silent check
	@sums() { cksum browser/internal/page/*.gen.js; }; before=$$(sums) && go generate ./browser/internal/page && \
		[ "$$before" = "$$(sums)" ] || { echo "The page's scripts have changed: commit what go generate makes of them."; exit 1; }

# The example tasks on WordPress, phpMyAdmin, JupyterLab and code-server.
apps:
	scripts/deps prompts
	$(MAKE) build
	CGO_ENABLED=0 $(TEST) ./e2e/web -run LargeApps -all

bench:
	scripts/deps test
	scripts/deps bench
	$(MAKE) build
	CGO_ENABLED=0 BELAY=$(CURDIR)/bin/belay go test -trimpath -timeout 2h -run '^$$' -bench Peers -benchtime 1x -v ./bench
	CGO_ENABLED=0 BELAY=$(CURDIR)/bin/belay go test -trimpath -timeout 1h -run '^$$' -bench Growth -benchtime 1x ./e2e/scale
	CGO_ENABLED=0 BELAY=$(CURDIR)/bin/belay go test -trimpath -timeout 1h -run '^$$' -bench InstallAndBuild -benchtime 5x ./e2e/files

# Installs the .deb in a virtual machine with systemd and cgroup v2, as an ordinary user, and runs the demo and the limits' tests.
vm:
	scripts/deps vm
	$(MAKE) build
	packaging/build $(VERSION)
	CGO_ENABLED=0 go test -trimpath -c -o dist/sandbox.test ./sandbox
	scripts/vm 'bash vm-check' scripts/vm-check internal/run/machine/provision.sh dist/belay_$(VERSION)_amd64.deb dist/sandbox.test

# The Windows build under Wine, against a real engine. For macOS: Lima's validator, and vet.
hosts:
	scripts/deps hosts
	$(MAKE) ui
	packaging/hosts $(VERSION) windows/amd64
	rm -rf dist/windows && unzip -q -d dist/windows dist/belay_$(VERSION)_windows_amd64.zip
	CGO_ENABLED=0 BELAY_WINDOWS=$(CURDIR)/dist/windows $(TEST) -tags hosts ./e2e/windows
	go -C internal/run/machine/testdata/lima test -count=1 .
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet -trimpath ./cmd/belay

package: build
	packaging/build $(VERSION)
	packaging/hosts $(VERSION)

install:
	scripts/deps demo
	$(MAKE) build
	packaging/stage '$(DESTDIR)' '$(PREFIX)'
	@echo "Installed $(PREFIX)/bin/belay. Try: belay demo"

uninstall:
	cd '$(DESTDIR)$(PREFIX)' && rm -rf lib/belay bin/belay bin/belay-kubernetes share/man/man1/belay*.1.gz share/doc/belay \
		share/applications/belay.desktop share/icons/hicolor/scalable/apps/belay.svg share/systemd/user/belay.service \
		share/bash-completion/completions/belay share/zsh/vendor-completions/_belay share/fish/vendor_completions.d/belay.fish

clean:
	rm -rf bin dist
