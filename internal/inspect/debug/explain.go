package debug

import (
	"fmt"
	"net/http"

	certutil "k8s.io/client-go/util/cert"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
)

// explain answers as the command of that name does, from the model that is being served.
func (s server) explain(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	question := explain.Question{URL: query.Get("url"), Method: query.Get("method"), Headers: query["header"],
		Client: query.Get("client"), SNI: query.Get("sni")}
	if text := query.Get("cert"); text != "" {
		var err error
		if question.Chain, err = certutil.ParseCertsPEM([]byte(text)); err != nil {
			http.Error(w, fmt.Sprintf("?cert=: %v", err), http.StatusBadRequest)
			return
		}
	}
	request, err := explain.Parse(question)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var answer *explain.Answer
	s.state.Read(func(m Model) {
		if err = onListener(request, m, query.Get("listener")); err == nil {
			answer = explain.Explain(m, request, s.state.Locate)
		}
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	writeJSON(w, answer)
}

// onListener sends a request to the named listener, or else to the one that its URL leads to.
func onListener(request *explain.Request, m Model, name string) error {
	if name == "" {
		request.Hosts = simulate.HostSetFor(m, m.Listeners(), request.Port, request.Authority)
		return nil
	}
	for _, l := range m.Listeners() {
		if l.Name == name && l.Scheme() == request.Port {
			request.Hosts = l.Hosts
			return nil
		}
	}
	return fmt.Errorf("no listener named %q takes %s", name, request.Port)
}
