package differential

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/andybalholm/brotli"
)

// An aspect is one thing that is compared. Those of headers end in the header's name, in lower case.
const (
	// outcome is the status, and the Services that got the request. If it differs, nothing else is compared.
	outcome = "outcome"

	requestLine     = "request method and version"
	requestTarget   = "request target"
	requestContent  = "request body"
	requestHeader   = "request header "
	requestSpelling = "request spelling "

	answerVersion  = "answer version"
	answerReason   = "answer reason"
	answerInterim  = "interim answers"
	answerContent  = "answer body"
	answerHeader   = "answer header "
	answerSpelling = "answer spelling "
)

// absent is the value of a header that is not there.
const absent = "(absent)"

// difference is an aspect of a trial that nginx and Lintel disagree on.
type difference struct {
	*trial
	aspect        string
	nginx, lintel string
	// ofNginx and ofLintel are the whole results.
	ofNginx, ofLintel *result
}

func compare(t *trial, nginx, lintel *result) (found []difference) {
	a, b := nginx.aspects(), lintel.aspects()
	if a[outcome] != b[outcome] {
		return []difference{{t, outcome, a[outcome], b[outcome], nginx, lintel}}
	}
	all := maps.Clone(a)
	maps.Copy(all, b)
	for _, aspect := range slices.Sorted(maps.Keys(all)) {
		x, inNginx := a[aspect]
		y, inLintel := b[aspect]
		switch {
		case strings.Contains(aspect, " spelling ") && inNginx != inLintel: // The header itself is the difference.
			continue
		case !inNginx:
			x = absent
		case !inLintel:
			y = absent
		}
		if x != y {
			found = append(found, difference{t, aspect, x, y, nginx, lintel})
		}
	}
	return found
}

func (r *result) outcome() string {
	text := fmt.Sprint(r.status)
	for _, a := range r.arrivals {
		text += " from " + a.service
	}
	return text
}

func (r *result) aspects() map[string]string {
	aspects := map[string]string{
		outcome: r.outcome(), answerVersion: r.version, answerReason: r.reason, answerInterim: fmt.Sprint(r.interim),
		answerContent: r.content(),
	}
	addHeader(aspects, answerHeader, answerSpelling, r.header)
	// Each proxy reads the clock for itself.
	if date, err := http.ParseTime(r.header.get("Date")); err == nil && time.Since(date) < time.Hour {
		aspects[answerHeader+"date"] = "now"
	}
	for _, a := range r.arrivals {
		aspects[requestLine], aspects[requestTarget] = a.method+" "+a.version, a.target
		aspects[requestContent] = digest(a.body, a.trailer)
		addHeader(aspects, requestHeader, requestSpelling, a.header)
	}
	return aspects
}

// addHeader keeps the order of the lines of one name. HTTP gives no meaning to that of different names.
func addHeader(aspects map[string]string, values, spelling string, header fields) {
	for _, line := range header {
		name := strings.ToLower(line.name)
		aspects[values+name], aspects[spelling+name] = strings.Join(header.values(name), "\n"), line.name
	}
}

// content is the body as the client's program gets it: compressors need not agree byte for byte.
func (r *result) content() string {
	if r.broken {
		return "broken off"
	}
	var body io.Reader = bytes.NewReader(r.body)
	var err error
	switch encoding := r.header.get("Content-Encoding"); {
	case len(r.body) == 0:
	case encoding == "gzip":
		body, err = gzip.NewReader(body)
	case encoding == "br":
		body = brotli.NewReader(body)
	}
	if err != nil {
		return err.Error()
	}
	decoded, err := io.ReadAll(body)
	if err != nil {
		return err.Error()
	}
	return digest(decoded, r.trailer)
}

func digest(body []byte, trailer fields) string {
	return fmt.Sprintf("%d bytes, checksum %x, trailer %q", len(body), crc32.ChecksumIEEE(body), trailer)
}
