package logformat

import (
	"slices"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
)

// The translator reports every variable that the model does not list, so none that it lists may be missing here.
func TestEveryVariableOfTheModelHasAValue(t *testing.T) {
	prefixed := make([]string, len(model.LogVariablePrefixes))
	for i, prefix := range model.LogVariablePrefixes {
		prefixed[i] = prefix + "name"
	}
	edge := &model.Edge{ProxyProtocol: true, LogFormat: &model.LogFormat{}}
	operator := requestOperator(edge, &model.Listener{Protocol: model.ListenHTTP})
	for _, variable := range slices.Concat(model.RequestLogVariables, prefixed) {
		if operator(variable) == "" {
			t.Errorf("a request has no $%s", variable)
		}
	}
	operator = sessionOperator(&model.Listener{Protocol: model.ListenTCP})
	for _, variable := range model.StreamLogVariables {
		if operator(variable) == "" {
			t.Errorf("a session has no $%s", variable)
		}
	}
}
