package seclang

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
)

const (
	collections = `ARGS ARGS_GET ARGS_POST ARGS_NAMES ARGS_GET_NAMES ARGS_POST_NAMES FILES FILES_NAMES FILES_SIZES
		MATCHED_VARS MATCHED_VARS_NAMES MULTIPART_FILENAME MULTIPART_NAME MULTIPART_PART_HEADERS REQUEST_COOKIES
		REQUEST_COOKIES_NAMES REQUEST_HEADERS REQUEST_HEADERS_NAMES RULE TX XML`
	scalars = `ARGS_COMBINED_SIZE FILES_COMBINED_SIZE HIGHEST_SEVERITY INBOUND_DATA_ERROR MATCHED_VAR MATCHED_VAR_NAME
		MULTIPART_INVALID_QUOTING MULTIPART_STRICT_ERROR QUERY_STRING REMOTE_ADDR REQBODY_ERROR REQBODY_ERROR_MSG
		REQBODY_PROCESSOR REQBODY_PROCESSOR_ERROR REQBODY_PROCESSOR_ERROR_MSG REQUEST_BASENAME REQUEST_BODY
		REQUEST_BODY_LENGTH REQUEST_FILENAME REQUEST_LINE REQUEST_METHOD REQUEST_PROTOCOL REQUEST_URI REQUEST_URI_RAW
		SERVER_NAME SERVER_PORT TIME TIME_DAY TIME_EPOCH TIME_HOUR TIME_MIN TIME_MON TIME_SEC TIME_WDAY TIME_YEAR
		UNIQUE_ID URLENCODED_ERROR`
	// neverSet are flags of ModSecurity's multipart parser that Coraza's lacks.
	neverSet = `MULTIPART_BOUNDARY_QUOTED MULTIPART_BOUNDARY_WHITESPACE MULTIPART_CRLF_LF_LINES MULTIPART_DATA_AFTER
		MULTIPART_DATA_BEFORE MULTIPART_FILE_LIMIT_EXCEEDED MULTIPART_HEADER_FOLDING MULTIPART_INVALID_HEADER_FOLDING
		MULTIPART_INVALID_PART MULTIPART_LF_LINE MULTIPART_MISSING_SEMICOLON MULTIPART_UNMATCHED_BOUNDARY`

	comparisons = `beginsWith contains endsWith eq ge gt le lt streq strmatch within`
	detectors   = `detectSQLi detectXSS noMatch unconditionalMatch validateUrlEncoding validateUtf8Encoding`
)

var (
	firstTarget = regexp.MustCompile(`^([!&]?)(\w+)(?::(?:'?/((?:[^/\\]|\\.)+)/'?|'?([^|']+)'?))?(?:\||$)`)
	plainKey    = regexp.MustCompile(`^[^\s"'\\/]+$`)
	macro       = regexp.MustCompile(`%\{([A-Za-z_]+)(\.[-\w.]*\w)?\}`)
	byteRange   = regexp.MustCompile(`^\s*(\d{1,3})(?:-(\d{1,3}))?\s*$`)

	escapedCharacter = regexp.MustCompile(`\\.`)
)

// targets reads a list such as ARGS|!ARGS:token.
func (p *parser) targets(list string) (all []string, _ error) {
	for list != "" {
		m := firstTarget.FindStringSubmatch(list)
		if m == nil {
			return nil, fmt.Errorf("%.40q is not a list of variables", list)
		}
		list = list[len(m[0]):]
		target, err := p.target(strings.ToUpper(m[2]), m[3], m[4])
		if err != nil {
			return nil, err
		}
		all = append(all, m[1]+target)
	}
	if all == nil {
		return nil, errors.New("it names no variable")
	}
	return all, nil
}

func (p *parser) target(name, keyRegex, key string) (string, error) {
	switch whole := keyRegex+key == ""; {
	case whole && oneOf(name, neverSet):
		p.note("Coraza does not set the flags of ModSecurity's multipart parser, so rules on them never match; " +
			"MULTIPART_STRICT_ERROR is set")
		return name, nil
	case whole && (oneOf(name, scalars) || oneOf(name, collections)):
		return name, nil
	case !oneOf(name, collections):
		return "", fmt.Errorf("the variable %.40s is not supported, or takes no key", name)
	case name == "XML":
		if key != "/*" && key != "//@*" {
			return "", errors.New("of XPath, only XML:/* and XML://@* are supported")
		}
		return name + ":" + key, nil
	case plainKey.MatchString(key):
		return name + ":" + key, nil
	case key != "" || strings.ContainsAny(keyRegex, `"'`) || strings.ContainsFunc(keyRegex, unicode.IsSpace):
		return "", fmt.Errorf("the key of %s has a quote, a slash or a space", name)
	}
	// Coraza keeps what all rule sets compile in one cache, by text alone. This wrapping and the operator's
	// keep one tenant's pattern from being taken for another's, of another kind.
	wrapped := "(?:" + keyRegex + "){1}"
	// Coraza compiles most keys in lower case.
	return name + ":/" + wrapped + "/", cmp.Or(p.regex(keyRegex), p.regex(strings.ToLower(wrapped)), p.regex(wrapped))
}

// operator reads one such as "!@rx ^a", and returns it without its double quotes.
func (p *parser) operator(text string) (string, error) {
	text, negated := strings.CutPrefix(text, "!")
	name, argument := "rx", text
	if rest, named := strings.CutPrefix(text, "@"); named {
		name, argument, _ = strings.Cut(rest, " ")
	}
	argument = strings.TrimSpace(argument)
	var err error
	switch known := spelling(name, "rx pm ipMatch validateByteRange "+comparisons+" "+detectors); {
	case known == "":
		return "", fmt.Errorf("the operator @%.40s is not supported", name)
	case oneOf(known, detectors):
		name, argument = known, ""
	case argument == "" || (len(argument)-len(strings.TrimRight(argument, `\`)))%2 == 1:
		return "", fmt.Errorf("the argument of @%s is empty or ends in a backslash", known)
	case strings.Contains(escapedCharacter.ReplaceAllString(argument, ""), `"`):
		return "", errors.New(`an operator with a double quote must stand in double quotes, and write it as \"`)
	case known == "pm":
		// Coraza's own @pm builds a table of up to 2 KiB for each character.
		phrases := strings.Fields(regexp.QuoteMeta(strings.ReplaceAll(argument, `\"`, `"`)))
		return p.operator(negation(negated) + "@rx (?i)" + strings.ReplaceAll(strings.Join(phrases, "|"), `"`, `\x22`))
	case known == "rx":
		wrapped := "(?:" + argument + ")"
		if err = p.regex(argument); err == nil {
			_, err = syntax.Parse(strings.ReplaceAll(wrapped, `\"`, `"`), syntax.Perl)
		}
		name, argument = known, wrapped
	case known == "ipMatch":
		name, err = known, checkAddresses(argument)
	case known == "validateByteRange":
		name, err = known, checkByteRanges(argument)
	default:
		name, err = known, checkMacros(argument)
	}
	return strings.TrimSpace(negation(negated) + "@" + name + " " + argument), err
}

func negation(negated bool) string {
	if negated {
		return "!"
	}
	return ""
}

func (p *parser) regex(expr string) error {
	parsed, err := syntax.Parse(expr, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("a regex is not RE2: %s at %.40q", fault.Code, fault.Expr)
	}
	size := instructions(parsed)
	if p.instructions += size; size > maxRegex || p.instructions > maxInstructions {
		return fmt.Errorf("regexes may compile to %d instructions each, and %d together", maxRegex, maxInstructions)
	}
	return nil
}

// instructions estimates a regex's size without expanding its repetitions.
func instructions(re *syntax.Regexp) int {
	size := max(1, len(re.Rune)/2)
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	return size * max(1, re.Min, re.Max)
}

// checkAddresses is needed because Coraza passes over an entry that it cannot read.
func checkAddresses(list string) error {
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		address, notAddress := netip.ParseAddr(entry)
		if _, notRange := netip.ParsePrefix(entry); notRange != nil && (notAddress != nil || address.Zone() != "") {
			return fmt.Errorf("%.40q is not an address or a range", entry)
		}
	}
	return nil
}

func checkByteRanges(list string) error {
	for entry := range strings.SplitSeq(list, ",") {
		m := byteRange.FindStringSubmatch(entry)
		if m == nil {
			return fmt.Errorf("%.40q is not a range of bytes", entry)
		}
		low, _ := strconv.Atoi(m[1])
		if high, _ := strconv.Atoi(cmp.Or(m[2], m[1])); low > high || high > 255 {
			return fmt.Errorf("%q is not a range of bytes", entry)
		}
	}
	return nil
}

func checkMacros(text string) error {
	found := macro.FindAllStringSubmatch(text, -1)
	if len(found) > maxMacros || len(found) != strings.Count(text, "%{") {
		return fmt.Errorf("a value may have %d macros, each such as %%{tx.name}", maxMacros)
	}
	for _, m := range found {
		if name := strings.ToUpper(m[1]); !oneOf(name, scalars) && !oneOf(name, collections) {
			return fmt.Errorf("the variable %.40s is not supported", name)
		}
	}
	return nil
}
