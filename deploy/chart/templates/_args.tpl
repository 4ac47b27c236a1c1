{{/* The arguments of `serve`. $(POD_NAMESPACE) lets kustomize move the rendered manifests. */}}
{{- define "lintel.serveArgs" -}}
{{- $v := .Values -}}
{{- $name := include "lintel.name" . -}}
{{- $own := printf "$(POD_NAMESPACE)/%s" $name -}}
{{- $flags := list
  (list "name" $name)
  (list "namespace" "$(POD_NAMESPACE)")
  (list "xds-address" ":18000")
  (list "xds-credential-lifetime" $v.controlplane.xdsCredentialLifetime)
  (list "metrics-address" ":18002")
  (list "log-level" $v.controlplane.logLevel)
  (list "layout" $v.layout)
  (list "memory" (include "lintel.memory" $v.controlplane.resources))
  (list "listen-address" (include "lintel.listenAddress" .))
  (list "http-port" (int $v.envoy.ports.http))
  (list "https-port" (int $v.envoy.ports.https))
  (list "cluster-domain" $v.clusterDomain)
  (list "ingress-class" (include "lintel.classes" .))
  (list "nginx-class" (ternary $v.nginx.className "" $v.nginx.enabled))
  (list "watch-ingress-without-class" $v.watchIngressWithoutClass)
  (list "watch-namespace" (uniq $v.watchNamespaces | join ","))
  (list "publish-service" (include "lintel.publishService" .))
  (list "publish-address" (join "," $v.publishAddresses))
  (list "take-over-status" $v.takeOverStatus)
  (list "configmap" ($v.existingConfigMap | default $own))
  (list "tcp-services-configmap" ($v.existingTCPConfigMap | default (print $own "-tcp")))
  (list "udp-services-configmap" ($v.existingUDPConfigMap | default (print $own "-udp")))
  (list "default-certificate" $v.defaultCertificate)
  (list "default-backend-service" $v.defaultBackendService)
  (list "enable-external-names" $v.enableExternalNames)
  (list "eject-on-5xx" $v.ejectOn5xx)
  (list "enable-ssl-passthrough" (toString $v.enableSSLPassthrough))
  (list "trusted-proxies" (join "," $v.trustedProxies))
  (list "otlp-endpoint" $v.tracing.endpoint)
-}}
{{- /* For these, false and 0 are choices that win over the ConfigMap. */ -}}
{{- range $flag, $value := dict "use-forwarded-headers" $v.useForwardedHeaders "use-proxy-protocol" $v.useProxyProtocol "trace-sample-ratio" $v.tracing.sampleRatio -}}
  {{- if not (kindIs "invalid" $value) }}{{ $flags = append $flags (list $flag (toString $value)) }}{{ end -}}
{{- end -}}
{{- if ($v.gatewayAPI).enabled -}}
  {{- $flags = concat $flags (list
    (list "gateway-api" (ternary "all" "shared" (not (empty $v.gatewayAPI.dedicated))))
    (list "gateway-class" (include "lintel.gatewayAPI" . | fromJson).className)
    (list "envoy-service" (include "lintel.envoyService" .))
    (list "gateway-ports-configmap" (and $v.gatewayAPI.dedicated (print $own "-gateway-ports")))) -}}
{{- else -}}
  {{- $flags = append $flags (list "gateway-api" "off") -}}
{{- end -}}
{{- if ($v.webhook).enabled -}}
  {{- $flags = concat $flags (list (list "webhook-configuration" (include "lintel.globalName" .)) (list "webhook-address" ":18004")) -}}
{{- end -}}
{{- range $pattern, $namespaces := $v.hostOwners -}}
  {{- $flags = append $flags (list "host-owner" (printf "%s=%s" $pattern (join "," $namespaces))) -}}
{{- end -}}
{{- range $ingress, $codes := $v.waivers -}}
  {{- range $codes }}{{ $flags = append $flags (list "waive" (printf "%s=%s" $ingress .)) }}{{ end -}}
{{- end -}}
{{- $args := list "serve" -}}
{{- range $flags -}}
  {{- if last . }}{{ $args = append $args (printf "--%s=%v" (first .) (last .)) }}{{ end -}}
{{- end -}}
{{- toYaml (concat $args $v.controlplane.extraArgs) -}}
{{- end }}

{{/* The memory that a container with these resources can count on: its limit, or else its request. */}}
{{- define "lintel.memory" -}}
{{- with . }}{{ (.limits).memory | default (.requests).memory | default "" }}{{ end -}}
{{- end }}

{{- define "lintel.podNamespace" -}}
- name: POD_NAMESPACE
  valueFrom:
    fieldRef:
      fieldPath: metadata.namespace
{{- end }}
