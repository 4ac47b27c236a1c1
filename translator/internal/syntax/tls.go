package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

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
	case "SHA256":
		return strings.HasSuffix(suite, "AES128-SHA256")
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
		for _, suite := range model.CipherSuites() {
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

// curveNames has Envoy's name for each curve, by OpenSSL's names in lower case.
var curveNames = map[string]string{
	"x25519mlkem768": "X25519MLKEM768", "x25519": "X25519",
	"prime256v1": "P-256", "secp256r1": "P-256", "p-256": "P-256",
	"secp384r1": "P-384", "p-384": "P-384", "secp521r1": "P-521", "p-521": "P-521",
}

// Curves reads an OpenSSL list of groups into the names that Envoy knows. It is empty for auto.
var Curves = Kind[string]{"auto, or a colon-separated list of curves", func(s string) (string, error) {
	if s == "auto" {
		return "", nil
	}
	var chosen []string
	// OpenSSL marks an optional group with ?, a key share with * and a tuple with /.
	for _, word := range strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(":/?* ", r) }) {
		if name := curveNames[strings.ToLower(word)]; name != "" && !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	if len(chosen) == 0 {
		return "", errors.New("it names none of Envoy's curves, " + model.DefaultCurves)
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
