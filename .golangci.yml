version: "2"
run:
  build-tags: [cluster]
  timeout: 15m
linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - funlen
    - gocritic
    - intrange
    - makezero
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point one way. docs/architecture.md has the map.
    depguard:
      rules:
        # The vocabulary knows neither Kubernetes nor Envoy.
        vocabulary:
          list-mode: lax
          files: ["**/internal/model/*.go", "**/internal/object/*.go", "**/internal/problem/*.go", "**/internal/settings/*.go", "**/internal/source/*.go", "!$test"]
          allow:
            - github.com/lintel-ingress/lintel/internal/model
            - github.com/lintel-ingress/lintel/internal/object
            - github.com/lintel-ingress/lintel/internal/problem
            - github.com/lintel-ingress/lintel/internal/settings
            - github.com/lintel-ingress/lintel/internal/source
            - github.com/lintel-ingress/lintel/internal/gatewayapi
          deny:
            - pkg: github.com/lintel-ingress/lintel/
            - pkg: k8s.io
            - pkg: github.com/envoyproxy
        # Gateway API's shared types use its Go API, and no client.
        gateway-types:
          list-mode: lax
          files: ["**/internal/gatewayapi/**", "!$test"]
          allow:
            - github.com/lintel-ingress/lintel/internal/object
            - github.com/lintel-ingress/lintel/internal/settings
          deny:
            - pkg: github.com/lintel-ingress/lintel/
            - pkg: k8s.io/client-go
            - pkg: github.com/envoyproxy
        # Libraries lie below every stage.
        lib:
          list-mode: lax
          files: ["**/internal/lib/**", "!$test"]
          allow:
            - github.com/lintel-ingress/lintel/internal/model
            - github.com/lintel-ingress/lintel/internal/object
            - github.com/lintel-ingress/lintel/internal/problem
            - github.com/lintel-ingress/lintel/internal/settings
            - github.com/lintel-ingress/lintel/internal/source
            - github.com/lintel-ingress/lintel/internal/gatewayapi
            - github.com/lintel-ingress/lintel/internal/lib
          deny:
            - pkg: github.com/lintel-ingress/lintel/
        # Translation is pure, and knows no proxy.
        translator:
          list-mode: lax
          files: ["**/translator/**", "!$test"]
          allow:
            - github.com/lintel-ingress/lintel/internal/model
            - github.com/lintel-ingress/lintel/internal/object
            - github.com/lintel-ingress/lintel/internal/problem
            - github.com/lintel-ingress/lintel/internal/settings
            - github.com/lintel-ingress/lintel/internal/source
            - github.com/lintel-ingress/lintel/internal/gatewayapi
            - github.com/lintel-ingress/lintel/internal/lib
            - github.com/lintel-ingress/lintel/translator
          deny:
            - pkg: github.com/lintel-ingress/lintel/
            - pkg: github.com/envoyproxy
            - pkg: k8s.io/client-go
        # What every input uses knows none of them.
        shared-translation:
          list-mode: lax
          files: ["**/translator/internal/resolve/**", "**/translator/internal/guard/**", "**/translator/internal/hosting/**", "**/translator/internal/annotation/**", "**/translator/internal/limits/**", "**/translator/internal/pattern/**", "**/translator/internal/syntax/**", "!$test"]
          deny:
            - pkg: github.com/lintel-ingress/lintel/translator/internal/ingress
            - pkg: github.com/lintel-ingress/lintel/translator/internal/gateway
        # The inputs do not know each other.
        ingress-input:
          list-mode: lax
          files: ["**/translator/internal/ingress/**", "!$test"]
          deny:
            - pkg: github.com/lintel-ingress/lintel/translator/internal/gateway
        gateway-input:
          list-mode: lax
          files: ["**/translator/internal/gateway/**", "!$test"]
          deny:
            - pkg: github.com/lintel-ingress/lintel/translator/internal/ingress
        # What faces Envoy knows nothing of Kubernetes.
        proxy:
          list-mode: lax
          files: ["**/envoy/*.go", "**/envoy/internal/**", "**/xds/**", "**/internal/agent/**", "!$test"]
          allow:
            - github.com/lintel-ingress/lintel/internal/model
            - github.com/lintel-ingress/lintel/internal/object
            - github.com/lintel-ingress/lintel/internal/problem
            - github.com/lintel-ingress/lintel/internal/settings
            - github.com/lintel-ingress/lintel/internal/source
            - github.com/lintel-ingress/lintel/internal/gatewayapi
            - github.com/lintel-ingress/lintel/internal/lib
            - github.com/lintel-ingress/lintel/internal/agent
            - github.com/lintel-ingress/lintel/envoy
            - github.com/lintel-ingress/lintel/xds
          deny:
            - pkg: github.com/lintel-ingress/lintel/
            - pkg: k8s.io
        # The xDS server lies below the renderer, and the agent beside both.
        xds-and-agent:
          list-mode: lax
          files: ["**/xds/**", "**/internal/agent/**", "!$test"]
          deny:
            - pkg: github.com/lintel-ingress/lintel/envoy
        agent:
          list-mode: lax
          files: ["**/internal/agent/**", "!$test"]
          deny:
            - pkg: github.com/lintel-ingress/lintel/xds
        # What faces Kubernetes knows nothing of Envoy.
        watch:
          list-mode: lax
          files: ["**/k8swatch/**", "**/internal/kinds/**", "**/internal/xdsauth/**", "**/internal/ticketkeys/**", "!$test"]
          allow:
            - github.com/lintel-ingress/lintel/internal/model
            - github.com/lintel-ingress/lintel/internal/object
            - github.com/lintel-ingress/lintel/internal/problem
            - github.com/lintel-ingress/lintel/internal/settings
            - github.com/lintel-ingress/lintel/internal/source
            - github.com/lintel-ingress/lintel/internal/gatewayapi
            - github.com/lintel-ingress/lintel/internal/lib
            - github.com/lintel-ingress/lintel/internal/kinds
            - github.com/lintel-ingress/lintel/translator
            - github.com/lintel-ingress/lintel/k8swatch
          deny:
            - pkg: github.com/lintel-ingress/lintel/
            - pkg: github.com/envoyproxy
        # The pipeline joins the stages, and knows no tool.
        pipeline:
          list-mode: lax
          files: ["**/internal/pipeline/**", "!$test"]
          deny:
            - pkg: github.com/lintel-ingress/lintel/internal/inspect
            - pkg: github.com/lintel-ingress/lintel/internal/operate
        # The tools that read a model lie below those that talk to a cluster.
        inspect:
          list-mode: lax
          files: ["**/internal/inspect/**", "!$test"]
          deny:
            - pkg: github.com/lintel-ingress/lintel/k8swatch
            - pkg: github.com/lintel-ingress/lintel/internal/operate
    funlen:
      lines: 80
      statements: 50
      ignore-comments: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # A table of cases may be long.
      - path: _test\.go
        linters: [funlen]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/lintel-ingress/lintel]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
