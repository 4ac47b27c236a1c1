package harness

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Want is what an answer must be like. A field that is not set is not checked.
type Want struct {
	// Status defaults to 200 or 101 if Service is set.
	Status int
	// Service, Pod, Path and Host are as the pod echoed them. Service may be "name:port-name".
	Service, Pod, Path, Host string
	// AmongPods, unless empty, are the pods that may answer.
	AmongPods []*Pod
	// Cert is the common name of the proxy's certificate.
	Cert string
	// In these, "" means absent, and a value that starts with ~ is a regular expression.
	RequestHeader, ResponseHeader Header
}

// Match describes how the answer differs.
func (w Want) Match(got Response) error {
	switch {
	case w.Status != 0 && got.Status != w.Status:
		return fmt.Errorf("status %d, want %d (body %.150q)", got.Status, w.Status, got.Body)
	case w.Status == 0 && w.Service != "" && got.Status != http.StatusOK && got.Status != http.StatusSwitchingProtocols:
		return fmt.Errorf("status %d, want an answer from %s (body %.150q)", got.Status, w.Service, got.Body)
	}
	return w.MatchContent(got)
}

// MatchContent is Match for everything but the status.
func (w Want) MatchContent(got Response) error {
	service := got.Echo.Service
	if strings.Contains(w.Service, ":") {
		service += ":" + got.Echo.Port
	}
	for _, field := range []struct{ name, got, want string }{
		{"service", service, w.Service},
		{"pod", got.Echo.Pod, w.Pod},
		{"path", got.Echo.Path, w.Path},
		{"host", got.Echo.Host, w.Host},
		{"certificate", got.CertName(), w.Cert},
	} {
		if field.want != "" && field.got != field.want {
			return fmt.Errorf("%s %.150q, want %.150q (status %d)", field.name, field.got, field.want, got.Status)
		}
	}
	if len(w.AmongPods) > 0 && !slices.ContainsFunc(w.AmongPods, func(p *Pod) bool { return p.IP.String() == got.Echo.Pod }) {
		return fmt.Errorf("pod %q is not among those wanted (status %d)", got.Echo.Pod, got.Status)
	}
	return errors.Join(w.RequestHeader.Match("request", got.Echo.Header), w.ResponseHeader.Match("response", got.Header))
}

// Match compares the headers of one side, by the rules of Want.
func (h Header) Match(side string, got http.Header) error {
	for name, want := range h {
		value := strings.Join(got.Values(name), ", ")
		ok := value == want
		if pattern, isPattern := strings.CutPrefix(want, "~"); isPattern {
			ok = regexp.MustCompile(pattern).MatchString(value)
		}
		if !ok {
			return fmt.Errorf("%s header %s is %.150q, want %.150q", side, name, value, want)
		}
	}
	return nil
}
