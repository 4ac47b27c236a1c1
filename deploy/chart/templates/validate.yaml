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
    {{- $names = append $names .name -}}
    {{- if gt (int .port) 65535 -}}
      {{- fail (printf "%s port %d is out of range: the highest is 65535" $protocol (int .port)) -}}
    {{- end -}}
    {{- if and .stream (eq $protocol "TCP") (hasKey $taken (toJson .port)) -}}
      {{- fail (printf "TCP port %d is taken by %s: change one of them" (int .port) (get $taken (toJson .port))) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $name, $_ := $v.service.nodePorts -}}
  {{- if not (has $name $names) -}}
    {{- fail (printf "service.nodePorts.%s names no port: the ports are %s" $name (join ", " $names)) -}}
  {{- end -}}
{{- end -}}

{{- range $key, $types := dict "loadBalancerIP" "LoadBalancer" "loadBalancerClass" "LoadBalancer" "loadBalancerSourceRanges" "LoadBalancer" "nodePorts" "LoadBalancer or NodePort" -}}
  {{- if and (get $v.service $key) (not (contains $v.service.type $types)) -}}
    {{- fail (printf "service.%s has no effect on a %s Service: remove it, or set service.type to %s" $key $v.service.type $types) -}}
  {{- end -}}
{{- end -}}
{{- if and (not $v.service.udp.separate) .Release.IsUpgrade (hasPrefix "v3." .Capabilities.HelmVersion.Version) -}}
  {{- fail "service.udp.separate=false needs server-side apply: Helm 3 merges ports by number and would lose a protocol. Use Helm 4 with --server-side=true, or a separate UDP Service" -}}
{{- end -}}
{{- if and $v.envoy.autoscaling.enabled (eq $v.envoy.kind "DaemonSet") -}}
  {{- fail "envoy.autoscaling cannot scale a DaemonSet: set envoy.kind to Deployment" -}}
{{- end -}}
