package simulate

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

var (
	// escapeForm is an escape, or a stray percent sign that decoding would make into one.
	escapeForm = regexp.MustCompile(`%[[:xdigit:]]{2}|%(?:[[:xdigit:]]|%3[0-9]|%[46][1-6]){2}`)
	// dotParameter is a dot segment with a parameter, which servlet containers resolve as well.
	dotParameter = regexp.MustCompile(`/(\.\.?);[^/]*`)
)

// normalise does to a path what Envoy's normalize_path does. It fails where Envoy answers 400.
func normalise(path string) (string, bool) {
	if strings.Contains(path, "%00") {
		return "", false
	}
	path = escapeForm.ReplaceAllStringFunc(path, decode)
	path = dotParameter.ReplaceAllString(strings.ReplaceAll(path, `\`, "/"), "/$1")
	segments := strings.Split(path, "/")[1:]
	var kept []string
	for i, segment := range segments {
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
			continue
		}
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	unsafe := func(c byte) bool { return c > 0x7f || strings.IndexByte("\"<>^`{|}", c) >= 0 }
	return EscapeBytes("/"+strings.Join(kept, "/"), unsafe), true
}

func decode(escape string) string {
	if len(escape) > 3 {
		return "%25" + escapeForm.ReplaceAllStringFunc(escape[1:], decode)
	}
	if c, _ := strconv.ParseUint(escape[1:], 16, 8); model.Unreserved(byte(c)) {
		return string(rune(c))
	}
	return escape
}

// SplitAuthority parts a host from its port, which keeps its colon.
func SplitAuthority(authority string) (host, port string) {
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		return authority[:colon], authority[colon:]
	}
	return authority, ""
}

// EscapeBytes percent-encodes the bytes that escaped picks.
func EscapeBytes(text string, escaped func(byte) bool) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if escaped(c) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
