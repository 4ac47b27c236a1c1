package differential

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

var listedURLs = []listing{
	list("Raw UTF-8 in a URL", in(outcome), sentOver(http1...), lintelHas("400"), func(d difference) bool {
		return strings.ContainsFunc(d.request.target, func(c rune) bool { return c > 0x7f })
	}),
	list("Raw UTF-8 in a URL", sentOver(http20), with("path café", "path x\x80y", "path x\xffy"),
		pathBecomes(reescape)),
	list("A fragment", in(requestTarget), with("path x#y", "query ?q#f"), lintelMakes(func(target string) string {
		before, _, _ := strings.Cut(strings.Replace(target, "%23", "#", 1), "#")
		return before
	})),
	list("Escapes in a path", pathBecomes(reescape)),
	list("Dot segments and backslashes", pathBecomes(func(path string) string { return resolveDots(reescape(path)) })),
	list("Dot segments in disguise", in(outcome, requestTarget, answerHeader+"location"), func(d difference) bool {
		return disguisedDots.MatchString(d.path())
	}),
	list("Dot segments in disguise", in(requestTarget, answerHeader+"location"), on(rewritingSite),
		func(d difference) bool {
			return dotsAfterOddSlash.MatchString(d.path())
		}),
	list("Captures of a rewrite", in(requestTarget), on(rewritingSite), lintelMakes(func(target string) string {
		return target + "?"
	})),
	list("Dot segments and backslashes", in(requestTarget), on(rewritingSite), sameOnceDecoded, func(d difference) bool {
		return strings.Contains(d.path(), `\`)
	}),
	list("Captures of a rewrite", in(answerHeader+"location"), on(rewritingSite), sameOnceDecoded),
	list("Captures of a rewrite", in(requestTarget), on(rewritingSite), with("path x%0Ay", "path x%0D%0Ay"),
		lintelHas("/x%0Ay", "/x%0D%0Ay")),
	list("A path that is not well formed", in(outcome), nginxHas("400"),
		with("path %", "path %4", "path x%y", "path %%34%31")),
	list("A path that is not well formed", in(outcome), nginxHas("400"), func(d difference) bool {
		return !strings.HasPrefix(resolveDots("/root"+d.path()), "/root")
	}),
	list("A host with a final dot", in(requestHeader+"host", requestHeader+"x-forwarded-host", answerHeader+"location"),
		with("Host host.", "Host host.:8443"), func(d difference) bool {
			return d.lintel == strings.Replace(d.nginx, d.site.host+".", d.site.host, 1)
		}),
	list("A host in capitals", in(answerHeader+"location"), on(secureSite), with("Host HOST"),
		lintelMakes(replacing("SECURE.TEST", "secure.test"))),
}

// disguisedDots are the dot segments that the two proxies resolve to different paths.
var disguisedDots = regexp.MustCompile(`(?i)/\.\.(%2F|\\|;)|//\.\./`)

// dotsAfterOddSlash go back to a slash that only one of the proxies sees.
var dotsAfterOddSlash = regexp.MustCompile(`(?i)(%2F|\\)[^/]*/(\.|%2E){2}/`)

// pathBecomes holds if nginx passes the client's path on, to the backend or in the redirect to HTTPS, and Lintel
// passes on this function of it.
func pathBecomes(change func(string) string) condition {
	return func(d difference) bool {
		sent := d.request.target
		changed := change(d.path()) + sent[len(d.path()):]
		if d.aspect == answerHeader+"location" && d.site == secureSite {
			return changed != sent && strings.HasSuffix(d.nginx, strings.TrimSuffix(sent, "/")) &&
				d.lintel == "https://"+d.site.host+strings.TrimSuffix(changed, "/")
		}
		return d.aspect == requestTarget && d.nginx == sent && d.lintel == changed
	}
}

var (
	needlessEscape = regexp.MustCompile(`(?i)%(2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)`)
	dotSegment     = regexp.MustCompile(`/(\.\.?)(/|$)`)
	slashes        = regexp.MustCompile(`//+`)
)

// reescape decodes letters, digits and -._~, and escapes the bytes that a path may not hold.
func reescape(path string) string {
	var b strings.Builder
	for _, c := range []byte(needlessEscape.ReplaceAllStringFunc(path, decode)) {
		if c > 0x7f || strings.IndexByte("\"<>^`{|}", c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func resolveDots(path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	for {
		at := dotSegment.FindStringSubmatchIndex(path)
		if at == nil {
			return path
		}
		before := path[:at[0]]
		if path[at[2]:at[3]] == ".." {
			before = before[:max(strings.LastIndex(before, "/"), 0)]
		}
		path = before + "/" + path[at[1]:]
	}
}

func decode(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// sameOnceDecoded holds if two URLs have one query, and paths that differ only in escapes and slashes.
func sameOnceDecoded(d difference) bool {
	query := d.request.target[len(d.path()):]
	meaning := func(address string) string {
		return slashes.ReplaceAllString(strings.ReplaceAll(decode(strings.TrimSuffix(address, query)), `\`, "/"), "/")
	}
	return strings.HasSuffix(d.lintel, query) && meaning(d.nginx) == meaning(d.lintel)
}
