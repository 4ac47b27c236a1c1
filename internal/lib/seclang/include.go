package seclang

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	coreruleset "github.com/corazawaf/coraza-coreruleset/v4"
)

// The snippets that stand for ingress-nginx's own modsecurity_rules_file directives.
var (
	Recommended = builtIn(recommendedPath)
	CoreRules   = builtIn(coreDir + "nginx-modsecurity.conf")
)

func builtIn(file string) func() *Snippet {
	return sync.OnceValue(func() *Snippet {
		s, err := Parse("Include " + file)
		if err != nil {
			panic(err) // The text is a constant.
		}
		return s
	})
}

const (
	recommendedPath = "/etc/nginx/modsecurity/modsecurity.conf"
	coreDir         = "/etc/nginx/owasp-modsecurity-crs/"
	coreSetup       = "@crs-setup.conf.example"

	// The recommended rules that Program enforces by limits.
	bodyErrorRule = 200002
	argumentsRule = 200007
)

// recommended is what the modsecurity.conf of ingress-nginx's image asks of a request.
const recommended = `
SecRuleEngine DetectionOnly
SecAuditEngine RelevantOnly
SecRequestBodyAccess On
SecRequestBodyLimit 13107200
SecRequestBodyNoFilesLimit 131072
SecRequestBodyLimitAction Reject
SecRequestBodyJsonDepthLimit 512
SecArgumentsLimit 1000
SecRule REQUEST_HEADERS:Content-Type "^(?:application/(?:soap\+)?|text/)xml" \
	"id:200000,phase:1,t:lowercase,pass,nolog,ctl:requestBodyProcessor=XML"
SecRule REQUEST_HEADERS:Content-Type "^application/json" \
	"id:200001,phase:1,t:lowercase,pass,nolog,ctl:requestBodyProcessor=JSON"
SecRule REQBODY_ERROR "!@eq 0" \
	"id:200002,phase:2,log,deny,status:400,msg:'The body is malformed',logdata:'%{reqbody_error_msg}'"
SecRule MULTIPART_STRICT_ERROR "!@eq 0" "id:200003,phase:2,log,deny,status:400,msg:'The multipart body is malformed'"
`

// include opens no file. It knows those of ingress-nginx's image by name.
func (p *parser) include(name string) error {
	inCore, _ := strings.CutPrefix(name, coreDir)
	switch {
	case name == recommendedPath:
		return p.read(recommended)
	case inCore == name:
	case inCore == "nginx-modsecurity.conf":
		return errors.Join(p.include(coreDir+"crs-setup.conf"), p.include(coreDir+"rules/*.conf"))
	case inCore == "crs-setup.conf":
		p.statements = append(p.statements, statement{file: coreSetup})
		return errors.Join(p.defaultAction("phase:1,log,pass"), p.defaultAction("phase:2,log,pass"))
	case strings.HasPrefix(inCore, "plugins/") && strings.Contains(inCore, "-rule-exclusions-"):
		p.note("the files of exclusion plugins are not read, so their exclusions apply only if the snippet holds them")
		return nil
	case strings.HasPrefix(inCore, "rules/") && strings.Contains(inCore, "-EXCLUSION-RULES-"):
		return nil // These hold only comments.
	case strings.HasPrefix(inCore, "rules/"):
		files, _ := fs.Glob(coreruleset.FS, "@owasp_crs/"+path.Base(inCore)) // A bad pattern finds none.
		before := len(p.statements)
		for _, file := range files {
			if strings.HasSuffix(file, ".conf") {
				p.statements = append(p.statements, statement{file: file})
			}
		}
		if slices.ContainsFunc(files, func(file string) bool { return !runs(file) }) {
			p.note("only requests are inspected, so the Core Rule Set's rules for responses do not run")
		}
		if len(p.statements) > before {
			return nil
		}
	}
	return errors.New("only the recommended configuration and the Core Rule Set can be included")
}

// runs reports whether a file of the Core Rule Set has rules for requests.
func runs(file string) bool { return !strings.Contains(file, "/RESPONSE-") }

// coreIDs lists the rules of each file.
var coreIDs = sync.OnceValue(func() map[string][]int {
	id := regexp.MustCompile(`^\s*(?:Sec.*)?"id:(\d+),`)
	files, _ := fs.Glob(coreruleset.FS, "@owasp_crs/REQUEST-*.conf") // The files are built in.
	ids := map[string][]int{}
	for _, file := range append(files, coreSetup) {
		data, _ := fs.ReadFile(coreruleset.FS, file)
		for line := range strings.Lines(string(data)) {
			if !strings.Contains(line, `"id:`) {
				continue
			}
			if m := id.FindStringSubmatch(line); m != nil {
				n, _ := strconv.Atoi(m[1])
				ids[file] = append(ids[file], n)
			}
		}
	}
	return ids
})

// coreText is the directives that load a file. Those of the setup file are written here, because Coraza takes
// only one default action for a phase.
func coreText(file string) string {
	if file == coreSetup {
		return `SecAction "id:900990,phase:1,pass,nolog,setvar:tx.crs_setup_version=4250"`
	}
	return "Include " + file
}
