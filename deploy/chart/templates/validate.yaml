{{- /* Values that are each valid, but that together would lose a setting in silence. */ -}}
{{- $v := .Values -}}
{{- $ports := include "lintel.ports" . | fromJson -}}

{{- if not (include "lintel.classes" .) -}}
  {{- fail "ingressClass.name is empty and nginx.enabled is false, so nothing would be served: set one of them" -}}
{{- end -}}
{{- if and (not $v.nginx.enabled) (has "nginx" (include "lintel.classes" . | splitList ",")) -}}
  {{- fail "a class named nginx behaves as under ingress-nginx, and gets no status without takeOverStatus: serve it with nginx.enabled (and own it with nginx.createClass), or choose another name" -}}
{{- end -}}
{{- if and $v.nginx.createClass (not $v.nginx.enabled) -}}
  {{- fail "nginx.createClass would create a class that nothing serves: set nginx.enabled too" -}}
{{- end -}}
{{- if and $v.nginx.enabled $v.ingressClass.create (eq $v.nginx.className $v.ingressClass.name) -}}
  {{- fail "ingressClass.name and nginx.className are the same class: set ingressClass.name to \"\" or to another name" -}}
{{- end -}}
{{- if and $v.nginx.defaultClass (not $v.nginx.createClass) -}}
  {{- fail "nginx.defaultClass marks the class that the chart creates: set nginx.createClass too" -}}
{{- end -}}
{{- if and $v.ingressClass.default (not (and $v.ingressClass.create $v.ingressClass.name)) -}}
  {{- fail "ingressClass.default marks the class that the chart creates: set ingressClass.name and ingressClass.create too" -}}
{{- end -}}
{{- if and $v.ingressClass.default $v.nginx.defaultClass -}}
  {{- fail "ingressClass.default and nginx.defaultClass are both true: a cluster has one default class" -}}
{{- end -}}

{{- range $own, $existing := dict "config" "existingConfigMap" "addHeaders" "existingConfigMap" "proxySetHeaders" "existingConfigMap" "tcp" "existingTCPConfigMap" "udp" "existingUDPConfigMap" "publishAddresses" "publishService" -}}
  {{- if and (get $v $own) (get $v $existing) -}}
    {{- fail (printf "%s would be ignored, because %s is set: remove one of them" $own $existing) -}}
  {{- end -}}
{{- end -}}
{{- range $value, $key := dict "addHeaders" "add-headers" "proxySetHeaders" "proxy-set-headers" -}}
  {{- if and (get $v $value) (get $v.config $key) -}}
    {{- fail (printf "%s and config.%s both name headers: remove one of them" $value $key) -}}
  {{- end -}}
{{- end -}}
{{- if and $v.takeOverStatus (not (or (include "lintel.publishService" .) $v.publishAddresses)) -}}
  {{- fail "takeOverStatus has no address to write, because service.enabled is false: set publishService or publishAddresses" -}}
{{- end -}}

{{- with include "lintel.gatewayAPI" . | fromJson -}}
  {{- if and .dedicated (not .enabled) -}}
    {{- fail "gatewayAPI.dedicated has no effect while Gateway API is off: set gatewayAPI.enabled too" -}}
  {{- end -}}
  {{- if and .enabled (not .className) (not .dedicated) -}}
    {{- fail "gatewayAPI.className is empty and gatewayAPI.dedicated is false, so no Gateway would be served: set one of them" -}}
  {{- end -}}
  {{- if and .dedicated .className (eq .className .dedicatedClassName) -}}
    {{- fail "gatewayAPI.className and gatewayAPI.dedicatedClassName are the same class: give each its own name" -}}
  {{- end -}}
  {{- if and .dedicated (not (include "lintel.envoyService" $)) -}}
    {{- fail "gatewayAPI.dedicated copies the endpoints of Envoy's Service, and service.enabled is false: enable it, as ClusterIP if it needs no address" -}}
  {{- end -}}
  {{- range $name, $number := $v.envoy.ports -}}
    {{- if and ($v.gatewayAPI).dedicated (ge (int $number) 20000) (le (int $number) 29999) -}}
      {{- fail (printf "envoy.ports.%s is among the ports 20000 to 29999, which dedicated Gateways get: change it" $name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- $taken := dict -}}
{{- range $group, $named := dict "service.ports" $v.service.ports "envoy.ports" $v.envoy.ports -}}
  {{- if ne (len $named) (len (uniq (values $named))) -}}
    {{- fail (printf "%s has one number twice: give each its own" $group) -}}
  {{- end -}}
  {{- range $name, $number := $named }}{{ $_ := set $taken (toJson $number) (printf "%s.%s" $group $name) }}{{ end -}}
{{- end -}}
{{- $names := list -}}
{{- range $protocol, $list := $ports -}}
  {{- range $list -}}
    {{- if .port }}{{ $names = append $names .name }}{{ end -}}
    {{- if gt (int .port) 65535 -}}
      {{- fail (printf "%s port %d is out of range: the highest is 65535" $protocol (int .port)) -}}
    {{- end -}}
    {{- if and .stream (eq $protocol "TCP") (hasKey $taken (toJson .port)) -}}
      {{- fail (printf "TCP port %d is taken by %s: change one of them" (int .port) (get $taken (toJson .port))) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $key, $named := dict "nodePorts" (keys $v.service.nodePorts) "appProtocols" (keys ($v.service.appProtocols | default dict)) "excludePorts" $v.service.excludePorts -}}
  {{- range $name := $named -}}
    {{- if not (has $name $names) -}}
      {{- fail (printf "service.%s.%s names no port: the ports are %s" $key $name (join ", " $names)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if and $v.service.enabled (not (include "lintel.servicePorts" . | fromJson).TCP) -}}
  {{- fail "service.excludePorts leaves the Service no TCP port: keep one, or set service.enabled to false" -}}
{{- end -}}

{{- $targets := values ($v.service.targetPorts | default dict) -}}
{{- $services := dict "service" $v.service -}}
{{- range $name, $extra := $v.extraServices -}}
  {{- $_ := set $services (print "extraServices." $name) (mergeOverwrite (dict "type" "ClusterIP") $extra) -}}
  {{- if gt (len (printf "%s-envoy-%s" (include "lintel.name" $) $name)) 63 -}}
    {{- fail (printf "extraServices.%s makes a Service's name of over 63 characters: shorten it" $name) -}}
  {{- end -}}
  {{- range $port := $extra.ports -}}
    {{- $targets = append $targets $port.targetPort -}}
    {{- if and (not (kindIs "string" $port.targetPort)) (not (has (printf "%d-%s" (int $port.targetPort) (lower ($port.protocol | default "TCP"))) $names)) -}}
      {{- fail (printf "extraServices.%s targets the port %d, which is not in tcp, udp or service.extraPorts: add it there, or name http or https" $name (int $port.targetPort)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if and (has "tohttps" $targets) (not $v.envoy.ports.tohttps) -}}
  {{- fail "a Service targets the port tohttps, which Envoy does not have: set envoy.ports.tohttps, such as to 2443" -}}
{{- end -}}

{{- range $key, $types := dict "loadBalancerIP" "LoadBalancer" "loadBalancerClass" "LoadBalancer" "loadBalancerSourceRanges" "LoadBalancer" "nodePorts" "LoadBalancer or NodePort" -}}
  {{- range $path, $service := $services -}}
    {{- if and (get $service $key) (not (contains $service.type $types)) -}}
      {{- fail (printf "%s.%s has no effect on a %s Service: remove it, or set %s.type to %s" $path $key $service.type $path $types) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if and (not $v.service.udp.separate) .Release.IsUpgrade (hasPrefix "v3." .Capabilities.HelmVersion.Version) -}}
  {{- fail "service.udp.separate=false needs server-side apply: Helm 3 merges ports by number and would lose a protocol. Use Helm 4 with --server-side=true, or a separate UDP Service" -}}
{{- end -}}
{{- if and $v.envoy.autoscaling.enabled (eq $v.envoy.kind "DaemonSet") -}}
  {{- fail "envoy.autoscaling cannot scale a DaemonSet: set envoy.kind to Deployment" -}}
{{- end -}}
{{- if and $v.envoy.hostNetwork $v.envoy.hostPorts -}}
  {{- fail "envoy.hostNetwork opens envoy.ports on the node by itself: remove envoy.hostPorts, and set envoy.ports to the numbers that you want" -}}
{{- end -}}
{{- if and $v.envoy.hostNetwork $v.networkPolicy.enabled -}}
  {{- fail "networkPolicy.enabled would shut Envoy out of xDS, since a policy cannot select pods under envoy.hostNetwork: remove one of them" -}}
{{- end -}}
{{- $withoutClusterDNS := list "Default" (ternary "ClusterFirst" "Default" (not (empty $v.envoy.hostNetwork))) -}}
{{- if has $v.envoy.dnsPolicy $withoutClusterDNS -}}
  {{- fail (printf "with envoy.dnsPolicy %s Envoy could not resolve the control plane's Service: remove it" $v.envoy.dnsPolicy) -}}
{{- end -}}
