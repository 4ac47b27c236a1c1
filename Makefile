SHELL := bash
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# The image is built without cgo too, so everything but the race detector shares one compile cache.
export CGO_ENABLED := 0

# Results are never cached, because Go can't see what the programs under test read.
TEST := go test -count=1 -vet=off
# The generated API clients are most of what is compiled, and inlining them is a third of that.
QUICK := $(foreach tree,k8s.io github.com/envoyproxy,-gcflags='$(tree)/...=-l -dwarf=false')
PROFILES := GATEWAY-HTTP,GATEWAY-GRPC,GATEWAY-TLS,GATEWAY-TCP,GATEWAY-UDP
RACE := CGO_ENABLED=1 $(TEST) -race $(QUICK)

.PHONY: help build test unit e2e e2e-race soak conformance lint generate drift demo bench tools servers
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/controlplane
	go build -o bin/controlplane ./cmd/controlplane

demo: build ## Serve examples/ through a real Envoy; needs no cluster, Docker or root
	@scripts/tools.sh envoy
	@go build -o bin/demo ./examples/demo
	@exec bin/demo -controlplane bin/controlplane -examples examples

test: unit e2e ## Run unit and e2e

unit: tools ## Run each package's own tests with the race detector
	$(RACE) $$(go list ./... | grep -Ev '/e2e(/differential|/routes|/scale|/upgrade)?$$')

e2e: tools ## Test the binary on a real API server and real Envoys
	$(TEST) -p 1 -timeout 20m ./e2e ./e2e/differential ./e2e/routes ./e2e/upgrade ./e2e/scale

# The race detector would distort the memory that e2e/scale measures.
e2e-race: tools ## Run e2e, but for its scale tests, on a binary with the race detector
	$(RACE) -timeout 20m ./e2e

soak: servers ## Run the steadiness tests at full size; SEED=N picks other random changes
	LINTEL_SOAK=1 LINTEL_SEED=$(SEED) $(TEST) -v -p 1 -parallel 1 -timeout 2h -run Steady ./e2e ./e2e/scale

conformance: build servers ## Run Gateway API's conformance suite, and keep its report; ARGS go to the suite
	@scripts/tools.sh kubectl kube-controller-manager kube-proxy coredns
	PATH=$(CURDIR)/bin:$$PATH e2e/conformance/run.sh -subject e2e/conformance/lintel.sh -logs bin/conformance/logs -- \
		-all-features -exempt-features=Mesh -conformance-profiles=$(PROFILES) \
		-organization=lintel-ingress -project=lintel -version=$(VERSION) \
		-url=https://github.com/lintel-ingress/lintel -contact=https://github.com/lintel-ingress/lintel/issues \
		-report-output=$(CURDIR)/bin/conformance/report.yaml $(ARGS)
	@# The kept report is that of a whole run, and changes only with more than its date and the order of its profiles.
	@test -n "$(ARGS)" || diff -qI '^date:' <(sort bin/conformance/report.yaml) <(sort e2e/conformance/report.yaml) >/dev/null 2>&1 || \
		cp bin/conformance/report.yaml e2e/conformance/report.yaml

bench: servers ## Measure Lintel beside Traefik and a static Envoy; ARGS=-h lists the options
	@scripts/tools.sh traefik
	go run ./e2e/bench $(ARGS)

lint: ## Run go vet and golangci-lint
	@scripts/tools.sh golangci-lint
	go vet -tags cluster ./...
	golangci-lint run

generate: manifests ## Write the generated pages and manifests
	go generate ./...

drift: manifests-check ## Fail if a generated file or go.mod is out of date
	scripts/drift.sh
	go mod tidy -diff
	go -C e2e/conformance mod tidy -diff

tools: servers ## Get the programs and Go modules that `make test` needs
	@scripts/tools.sh kubectl helm helm3 prometheus

# Tests run where there is no network, so the modules come first.
servers:
	@scripts/tools.sh envoy etcd kube-apiserver
	@go mod download

-include deploy/deploy.mk
