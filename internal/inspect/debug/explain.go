package debug

import (
	"fmt"
	"net/http"

	certutil "k8s.io/client-go/util/cert"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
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
	s.state.Read(func(m Model) { answer = explain.Explain(m, request, s.state.Locate) })
	writeJSON(w, answer)
}
