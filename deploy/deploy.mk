# Images, release archives, the plain manifests, and the test on a real node.

VERSION ?= $(shell sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)
IMAGE ?= lintel:$(VERSION)
# docker, podman or buildah.
BUILDER ?= $(firstword $(foreach program,docker podman buildah,$(shell command -v $(program))))
# More for the builder, such as --platform linux/amd64,linux/arm64 or --build-arg BUILD_IMAGE=...
IMAGE_FLAGS ?=
DIST ?= dist
DIST_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

RENDER_MANIFESTS = echo '\# Generated from deploy/chart by `make manifests`. Change it with a kustomization.' && \
	helm template lintel deploy/chart --namespace lintel --kube-version 1.34.0

.PHONY: image dist manifests manifests-check e2e-cluster

image: ## Build the container image, named by IMAGE
	@test -n "$(BUILDER)" || { echo "make image needs docker, podman or buildah on PATH" >&2; exit 2; }
	$(BUILDER) build --build-arg VERSION=$(VERSION) $(IMAGE_FLAGS) --tag $(IMAGE) .

# An archive has the paths that the README and the manual name, and a chart of its own version.
dist: ## Build the release archives and the packaged chart into dist/
	@scripts/tools.sh helm
	rm -rf "$(DIST)"/lintel-* "$(DIST)"/SHA256SUMS
	helm package deploy/chart --version $(VERSION) --app-version $(VERSION) --destination "$(DIST)"
	set -e; for platform in $(DIST_PLATFORMS); do \
		name=lintel-$(VERSION)-$${platform%/*}-$${platform#*/}; dir="$(DIST)/$$name"; \
		mkdir -p "$$dir/examples" "$$dir/deploy/chart"; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} \
			go build -ldflags "-s -w -X main.version=$(VERSION)" -o "$$dir/controlplane" ./cmd/controlplane; \
		ln -s controlplane "$$dir/kubectl-lintel"; \
		ln -s controlplane "$$dir/kubectl_complete-lintel"; \
		cp -R $(wildcard README.md LICENSE) docs "$$dir"; \
		cp examples/*.yaml "$$dir/examples"; \
		cp -R deploy/values deploy/manifests "$$dir/deploy"; \
		tar -C "$$dir/deploy/chart" --strip-components=1 -xzf "$(DIST)/lintel-$(VERSION).tgz"; \
		tar -C "$(DIST)" -czf "$$dir.tar.gz" $$name; \
		rm -r "$$dir"; \
	done
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) lintel-* > SHA256SUMS

manifests: ## Generate deploy/manifests from the chart
	@scripts/tools.sh helm
	rendered=$$($(RENDER_MANIFESTS)) && printf '%s\n' "$$rendered" | grep . > deploy/manifests/lintel.yaml

manifests-check: ## Fail if deploy/manifests is behind the chart
	@scripts/tools.sh helm
	@($(RENDER_MANIFESTS)) | grep . | diff -u deploy/manifests/lintel.yaml - || \
		{ echo "deploy/manifests is out of date: run make manifests" >&2; exit 1; }

e2e-cluster: ## Install the chart on a real node and disturb it under load (Linux, root)
	@scripts/tools.sh envoy etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl helm crun coredns
	go mod download
	CGO_ENABLED=0 go test -tags cluster -count=1 -timeout 20m -v ./e2e/cluster
