package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// chartInstalls returns the arguments that the chart gives serve, and what its roles grant.
func chartInstalls(t *testing.T, values string) (args []string, granted []access.Permission) {
	rendered := testenv.Output(t, "helm", "template", "lintel", "../../deploy/chart", "--namespace=edge", values)
	for document := range strings.SplitSeq(string(rendered), "\n---\n") {
		var object struct {
			Metadata meta.ObjectMeta
			Rules    []rbac.PolicyRule
			Spec     struct{ Template core.PodTemplateSpec }
		}
		testenv.Must(t, yaml.Unmarshal([]byte(document), &object))
		if found, ok := installation.ServeArguments(&object.Spec.Template.Spec, "edge"); ok {
			args = found
		}
		for _, rule := range object.Rules {
			if len(rule.ResourceNames) == 0 {
				rule.ResourceNames = []string{""}
			}
			for _, name := range rule.ResourceNames {
				p := access.Permission{Group: rule.APIGroups[0], Resource: rule.Resources[0], Name: name, Namespace: object.Metadata.Namespace}
				granted = append(granted, p.To(rule.Verbs...)...)
			}
		}
	}
	return args, granted
}

func TestTheChartGrantsExactlyWhatItsFlagsNeed(t *testing.T) {
	cases := []string{
		"--values=../../deploy/testdata/everything.yaml",
		"--set=service.enabled=false",
		"--set=webhook.enabled=true",
		"--set=webhook.enabled=true,watchNamespaces={a}",
		"--set=watchNamespaces={edge}",
		"--set=gatewayAPI.enabled=true,service.enabled=false",
		"--set=gatewayAPI.enabled=true,watchNamespaces={a},publishAddresses={lb.example}",
		"--set=gatewayAPI.enabled=true,gatewayAPI.dedicated=true",
		"--set=gatewayAPI.enabled=true,gatewayAPI.dedicated=true,watchNamespaces={a},publishService=n/s,existingConfigMap=a/c",
		"--set=watchNamespaces={a,b},publishAddresses={lb.example}",
		"--set=watchNamespaces={a},existingConfigMap=n/c,existingTCPConfigMap=n/t,existingUDPConfigMap=a/u,publishService=n/s",
		"--set=watchNamespaces={a},defaultCertificate=edge/wildcard,defaultBackendService=a/errors",
	}
	examples, _ := filepath.Glob("../../deploy/values/*.yaml")
	for _, file := range examples {
		cases = append(cases, "--values="+file)
	}
	for _, values := range cases {
		args, granted := chartInstalls(t, values)
		serve, err := parseServe(args, "edge")
		if err != nil || len(args) == 0 {
			t.Errorf("%s: serve %q: %v", values, args, err)
			continue
		}
		for _, need := range serve.Needs {
			if !slices.ContainsFunc(granted, func(p access.Permission) bool {
				return p.Verb == need.Verb && p.Group == need.Group && p.Resource == need.Resource &&
					(p.Name == "" || p.Name == need.Name) && (p.Namespace == "" || p.Namespace == need.Namespace)
			}) {
				t.Errorf("%s: the chart does not grant %s", values, need)
			}
		}
		for _, p := range granted {
			if !slices.Contains(serve.Needs, p) {
				t.Errorf("%s: serve does not need %s", values, p)
			}
		}
	}
}
