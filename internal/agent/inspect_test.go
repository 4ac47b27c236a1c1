package agent

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/model"
)

func TestABusyNamespaceDelaysNoOtherInspection(t *testing.T) {
	for name, exhaust := range map[string]func(*inspector){
		"memory": func(i *inspector) { i.held.take("busy", maxHeldBytes) },
		"turns": func(i *inspector) {
			for i.turns.join("busy") != nil {
				continue
			}
		},
	} {
		i := newInspector(zap.NewNop())
		exhaust(i)
		for owner, want := range map[string]error{"busy/a": errBusy, "busy/b": errBusy, "quiet/a": nil} {
			req := &request{method: "GET", uri: "/", size: 1, header: http.Header{}}
			policy := &model.WAF{Owner: owner, Rules: []string{"SecRuleEngine On"}}
			if _, err := i.inspect(t.Context(), policy, req, nil); !errors.Is(err, want) {
				t.Errorf("with the %s of busy spent, %s gets %v", name, owner, err)
			}
		}
	}
}

func TestANamespaceDisplacesOnlyItsOwnRuleSets(t *testing.T) {
	sets, quiet := newRuleSets(), []string{"SecRuleEngine On"}
	first, err := sets.get("quiet", quiet)
	for n := 1; n <= 2*maxRuleSets && err == nil; n++ {
		_, err = sets.get("busy", []string{fmt.Sprint("SecAction id:", n)})
	}
	if again, _ := sets.get("quiet", quiet); err != nil || again != first || sets.kept.Len() != maxRuleSetsOfNamespace+1 {
		t.Errorf("%d sets are kept, the quiet one: %t, %v", sets.kept.Len(), again == first, err)
	}
}
