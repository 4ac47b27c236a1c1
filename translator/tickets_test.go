package translator_test

import (
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestNoIngressCanNameTheTicketKeys(t *testing.T) {
	const keys = "lintel/ticket-keys"
	for _, annotations := range [][]string{
		{"auth-type", "basic", "auth-secret", keys, "auth-secret-type", "auth-map"},
		{"auth-tls-secret", keys},
		{"backend-protocol", "HTTPS", "proxy-ssl-secret", keys},
	} {
		c := newCluster(t)
		c.configMap("lintel/config", "allow-cross-namespace-resources", "true")
		c.secret(keys, model.TicketKeysEntry, "{}")
		c.ingress("site", rule("shop.test", "/", "web"), annotated(annotations...))
		wantMention(t, c.wantProblems("site", problem.ReferenceRefused), "session ticket keys")
	}
}
