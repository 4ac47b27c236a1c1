package explain

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Command is the shell command that explains the question. Flags say where the objects are.
// The value of an Authorization header is left out.
func (q Question) Command(flags []string) string {
	words := []string{"controlplane", "explain", escapeInvisible(credentials.ReplaceAllString(q.URL, "$1"))}
	if q.Method != "" && q.Method != http.MethodGet {
		words = append(words, "-X", q.Method)
	}
	for _, header := range q.Headers {
		if name, _, _ := strings.Cut(header, ":"); strings.HasSuffix(strings.ToLower(name), "authorization") {
			header = name + ": ..."
		}
		words = append(words, "-H", header)
	}
	if q.Client != "" {
		words = append(words, "--client", q.Client)
	}
	words = slices.Concat(words, flags)
	for i, word := range words {
		if !shellWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

var (
	credentials = regexp.MustCompile(`^(\w+://)[^/?#]*@`)
	// shellWord is what no shell expands or splits.
	shellWord = regexp.MustCompile(`^[-\w./:,@%+][-\w./:,@%+=]*$`)
)
