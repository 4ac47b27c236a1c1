package manifest

import (
	"strings"
	"testing"
)

func TestAProblemQuotesTheValueUnlessItIsSecret(t *testing.T) {
	const service, secret = "apiVersion: v1\nkind: Service\n", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	for document, want := range map[string]string{
		service + "metadata: {name: a}\nspec: {ports: [{port: 8o80}]}":          "8o80",
		service + "metadata: {name: a}\nspec: {ports: eighty}":                  "eighty",
		service + "metadata: {name: a}\nspec: {publishNotReadyAddresses: sure}": "sure",
		service + "metadata: {name: a, creationTimestamp: today}":               "today",
		"apiVersion: v1\nkind: Serv!ce\nmetadata: {name: a}":                    "Serv!ce",
		configMap + "data: {hsts-max-age: 0x10}":                                "0x10",
		configMap + "data:\n  block-referers: !ads x":                           "!ads x",
		configMap + "data: https://ann:hunter2@auth.test/":                      "https://...@auth.test/",
		configMap + "data: {ssl-session-ticket-key: 123456}":                    "",
		secret + "data: {password: hunter2!}":                                   "",
		secret + "stringData: {pin: 123456}":                                    "",
	} {
		problems := Read("f.yaml", strings.NewReader(document), "shop").Problems
		if len(problems) != 1 || problems[0].Value != want {
			t.Errorf("%q gives %+v, want one problem with the value %q", document, problems, want)
		}
	}
}
