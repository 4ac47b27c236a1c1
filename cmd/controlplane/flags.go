package main

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// translationFlags are the flags that affect translation. Every command that translates takes them all.
type translationFlags struct{ flags settings.Flags }

func bindTranslationFlags(cmd *cobra.Command) *translationFlags {
	t := &translationFlags{flags: settings.Default()}
	bindChoice(cmd, &t.flags.Layout, "layout", "", "how hosts are arranged in Envoy; large is for thousands of them",
		settings.Standard, settings.Large)
	t.bindOwnership(cmd.Flags())
	t.bindGateways(cmd)
	t.bindObjects(cmd.Flags())
	t.bindEdge(cmd.Flags())
	return t
}

// settings returns the flags, once those that depend on each other agree.
func (t *translationFlags) settings() (settings.Flags, error) {
	f := t.flags
	switch {
	case len(f.IngressClasses) == 0:
		return f, errors.New("--ingress-class is empty, so nothing would be served: name at least one class")
	case f.HTTPPort == f.HTTPSPort:
		return f, fmt.Errorf("--http-port and --https-port are both %d: give each its own port", f.HTTPPort)
	}
	return f, checkGatewayFlags(f)
}

func (t *translationFlags) bindOwnership(set *pflag.FlagSet) {
	f := &t.flags
	set.Var(list(&f.IngressClasses, "names", strings.Join(f.IngressClasses, ","), parseName), "ingress-class",
		"the IngressClasses to serve")
	set.Var(list(&f.NginxClasses, "names", strings.Join(f.NginxClasses, ","), parseName), "nginx-class",
		"those of the served classes that behave as under ingress-nginx")
	set.BoolVar(&f.WithoutClass, "watch-ingress-without-class", false,
		"serve Ingresses that name no class, as the first of --ingress-class")
	set.Var(list(&f.WatchNamespaces, "names", "", parseNamespace), "watch-namespace",
		"serve only the Ingresses of these namespaces (default all)")
	set.Var(repeated(&f.HostOwners, "pattern=namespaces", parseHostOwner), "host-owner",
		"reserve a host, *.suffix or * for namespaces (repeatable)")
	set.Var(repeated(&f.Waivers, "namespace/name=code", parseWaiver), "waive",
		"serve an Ingress despite a problem that would close it (repeatable)")
}

func (t *translationFlags) bindObjects(set *pflag.FlagSet) {
	f := &t.flags
	set.Var(refValue(&f.DefaultCertificate, object.Secret), "default-certificate",
		"the TLS Secret for hosts without one (default a generated certificate)")
	set.Var(refValue(&f.DefaultBackendService, object.Service), "default-backend-service",
		"the Service for requests that no Ingress claims")
	set.Var(refValue(&f.ConfigMap, object.ConfigMap), "configmap", "settings, in ingress-nginx's format")
	set.Var(refValue(&f.TCPServices, object.ConfigMap), "tcp-services-configmap", "TCP ports, in ingress-nginx's format")
	set.Var(refValue(&f.UDPServices, object.ConfigMap), "udp-services-configmap", "UDP ports, in ingress-nginx's format")
	set.BoolVar(&f.ExternalNames, "enable-external-names", false, "allow ExternalName Services as backends")
	set.BoolVar(&f.EjectOn5xx, "eject-on-5xx", false,
		"leave out a pod that keeps answering 5xx, as one that keeps refusing or resetting connections is")
	set.BoolVar(&f.SSLPassthrough, "enable-ssl-passthrough", f.SSLPassthrough, "honour the ssl-passthrough annotation")
	set.Var(scalar(&f.ClusterDomain, "domain", f.ClusterDomain, parseName), "cluster-domain", "the cluster's DNS domain")
}

func (t *translationFlags) bindEdge(set *pflag.FlagSet) {
	f := &t.flags
	set.Var(scalar(&f.HTTPPort, "port", fmt.Sprint(f.HTTPPort), parsePort), "http-port", "Envoy's port for HTTP")
	set.Var(scalar(&f.HTTPSPort, "port", fmt.Sprint(f.HTTPSPort), parsePort), "https-port", "Envoy's port for HTTPS")
	set.Var(scalar(&f.ListenAddress, "ip", f.ListenAddress.String(), parseIP), "listen-address",
		"the address that Envoy binds; :: takes IPv4 and IPv6")
	set.Var(list(&f.TrustedProxies, "cidrs", "", parseRange), "trusted-proxies",
		"the proxies in front whose word on the client is believed")
	set.VarPF(optional(&f.ForwardedHeaders, "bool", parseBool), "use-forwarded-headers", "",
		"take the client's address and scheme from X-Forwarded-For and X-Forwarded-Proto").NoOptDefVal = "true"
	set.VarPF(optional(&f.ProxyProtocol, "bool", parseBool), "use-proxy-protocol", "",
		"require the PROXY protocol on both ports").NoOptDefVal = "true"
	set.Var(scalar(&f.OTLPEndpoint, "host:port", "", parseHostPort), "otlp-endpoint",
		"send traces to this OpenTelemetry collector, over gRPC")
	set.Var(optional(&f.TraceSampleRatio, "ratio", parseRatio), "trace-sample-ratio", "the share of requests to trace, 0 to 1")
}

// refValue is a flag that names an object. An empty value names none.
func refValue(target *object.Ref, kind object.Kind) pflag.Value {
	return scalar(target, "namespace/name", "", func(text string) (object.Ref, error) {
		if text == "" {
			return object.Ref{}, nil
		}
		return parseRef(kind, text)
	})
}

func parseRef(kind object.Kind, text string) (object.Ref, error) {
	ref, err := object.ParseRef(kind, text)
	if err != nil {
		return ref, err
	}
	if _, err := parseNamespace(ref.Namespace); err != nil {
		return ref, err
	}
	_, err = parseName(ref.Name)
	return ref, err
}

func parseName(text string) (string, error) {
	if len(validation.IsDNS1123Subdomain(text)) > 0 {
		return "", fmt.Errorf("%q is not a Kubernetes name: use lower-case letters, digits, dashes and dots", text)
	}
	return text, nil
}

func parseNamespace(text string) (string, error) {
	if len(validation.IsDNS1123Label(text)) > 0 {
		return "", fmt.Errorf("%q is not a namespace: use up to 63 lower-case letters, digits and dashes", text)
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("write true or false")
	}
	return value, nil
}

func parseRatio(text string) (float64, error) {
	if ratio, err := strconv.ParseFloat(text, 64); err == nil && ratio >= 0 && ratio <= 1 {
		return ratio, nil
	}
	return 0, errors.New("write a number from 0 to 1, such as 0.01")
}

func parseIP(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || address.Zone() != "" {
		return address, errors.New("write an IP address without a port, such as 0.0.0.0 or ::1")
	}
	return address.Unmap(), nil
}

func parseRange(text string) (netip.Prefix, error) {
	if address, err := parseIP(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%q is neither an address nor a range such as 10.0.0.0/8", text)
	}
	return prefix.Masked(), nil
}

func parseHostOwner(text string) (settings.HostOwner, error) {
	pattern, namespaces, _ := strings.Cut(text, "=")
	owner := settings.HostOwner{Pattern: strings.ToLower(strings.TrimSpace(pattern))}
	if _, err := parseName(strings.TrimPrefix(owner.Pattern, "*.")); err != nil && owner.Pattern != "*" {
		return owner, fmt.Errorf("%q is not a host, *.suffix or *", pattern)
	}
	if err := list(&owner.Namespaces, "", "", parseNamespace).Set(namespaces); err != nil {
		return owner, err
	}
	if len(owner.Namespaces) == 0 {
		return owner, errors.New("write pattern=namespace[,namespace], such as *.shop.example=shop")
	}
	return owner, nil
}

func parseWaiver(text string) (settings.Waiver, error) {
	name, code, ok := strings.Cut(text, "=")
	if !ok {
		return settings.Waiver{}, errors.New("write namespace/name=code, such as shop/web=SnippetRefused")
	}
	if !problem.Code(code).Known() {
		var codes []string
		for _, entry := range problem.Catalogue() {
			codes = append(codes, string(entry.Code))
		}
		nearest, _ := suggest.Nearest(code, codes)
		return settings.Waiver{}, fmt.Errorf("no problem has the code %q; the nearest is %s", code, nearest)
	}
	ref, err := parseRef(object.Ingress, name)
	return settings.Waiver{Ingress: ref, Code: problem.Code(code)}, err
}
