package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// suites are what BoringSSL has up to TLS 1.2, best first. A name that it lacks rejects a listener.
var suites = []string{
	"ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-RSA-AES128-GCM-SHA256",
	"ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-RSA-AES256-GCM-SHA384",
	"ECDHE-ECDSA-CHACHA20-POLY1305", "ECDHE-RSA-CHACHA20-POLY1305",
	"ECDHE-ECDSA-AES128-SHA", "ECDHE-RSA-AES128-SHA", "ECDHE-ECDSA-AES256-SHA", "ECDHE-RSA-AES256-SHA",
	"AES128-GCM-SHA256", "AES256-GCM-SHA384", "AES128-SHA", "AES256-SHA",
}

// inFamily reports whether an OpenSSL keyword covers a suite.
func inFamily(suite, keyword string) bool {
	ephemeral := strings.HasPrefix(suite, "ECDHE-")
	switch keyword {
	case "ALL", "DEFAULT", "HIGH":
		return true
	case "ECDHE", "EECDH", "ECDH", "kEECDH", "kECDHE":
		return ephemeral
	case "RSA", "kRSA":
		return !ephemeral
	case "aRSA":
		return !strings.Contains(suite, "ECDSA")
	case "ECDSA", "aECDSA":
		return strings.Contains(suite, "ECDSA")
	case "AESGCM":
		return strings.Contains(suite, "GCM")
	case "AES", "AES128", "AES256", "CHACHA20":
		return strings.Contains(suite, keyword)
	case "SHA", "SHA1":
		return strings.HasSuffix(suite, "-SHA")
	default:
		return suite == keyword
	}
}

// Ciphers reads an OpenSSL cipher list into the names that BoringSSL knows.
var Ciphers = Kind[string]{"an OpenSSL cipher list", func(s string) (string, error) {
	var chosen, banned []string
	for _, word := range strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(":, ", r) }) {
		bare := strings.TrimLeft(word, "!-+")
		keywords, marked := strings.Split(bare, "+"), bare != word
		for _, suite := range suites {
			if slices.ContainsFunc(keywords, func(k string) bool { return !inFamily(suite, k) }) {
				continue
			}
			at := slices.Index(chosen, suite)
			if word[0] == '!' {
				banned = append(banned, suite)
			}
			if at >= 0 && marked {
				chosen = slices.Delete(chosen, at, at+1)
			}
			moved, added := word[0] == '+' && at >= 0, at < 0 && !marked
			if moved || added && !slices.Contains(banned, suite) {
				chosen = append(chosen, suite)
			}
		}
	}
	if len(chosen) == 0 {
		return "", errors.New("it names no cipher that Envoy has")
	}
	return strings.Join(chosen, ":"), nil
}}

var versions = map[string]model.TLSVersion{"TLSv1": model.TLS10, "TLSv1.1": model.TLS11, "TLSv1.2": model.TLS12, "TLSv1.3": model.TLS13}

// Protocols reads a list of TLS versions, in order.
var Protocols = Kind[[]model.TLSVersion]{"a space-separated list of TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3", func(s string) ([]model.TLSVersion, error) {
	var listed []model.TLSVersion
	for name := range strings.FieldsSeq(s) {
		version, ok := versions[name]
		if !ok {
			return nil, ErrMalformed
		}
		listed = append(listed, version)
	}
	slices.Sort(listed)
	return listed, nil
}}
