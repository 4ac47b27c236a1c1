package snippet

import (
	"errors"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// cookieFlags maps each flag to the attribute that it removes, and to what takes its place.
var cookieFlags = map[string]model.Replacement{
	"secure": {From: "secure", To: "Secure"}, "nosecure": {From: "secure"},
	"httponly": {From: "httponly", To: "HttpOnly"}, "nohttponly": {From: "httponly"},
	"samesite=strict": {From: "samesite", To: "SameSite=Strict"}, "samesite=lax": {From: "samesite", To: "SameSite=Lax"},
	"samesite=none": {From: "samesite", To: "SameSite=None"}, "nosamesite": {From: "samesite"},
}

func (p *parser) cookieFlags(args []string) error {
	if slices.Equal(args, []string{"off"}) {
		p.CookieFlags = []model.CookieFlags{}
		return nil
	}
	if len(args) < 2 {
		return errShape
	}
	var rule model.CookieFlags
	if !slices.Contains([]string{"~", "~.*", "~.+", "~^.*$"}, args[0]) {
		if _, err := syntax.Token.Parse(args[0]); err != nil || args[0][0] == '~' {
			return errors.New("a cookie is chosen only by its name, or by ~ for all")
		}
		rule.Name = strings.ToLower(args[0])
	}
	for _, arg := range args[1:] {
		flag, ok := cookieFlags[strings.ToLower(arg)]
		if !ok {
			return errShape
		}
		rule.Attributes = slices.DeleteFunc(rule.Attributes, func(r model.Replacement) bool { return r.From == flag.From })
		rule.Attributes = append(rule.Attributes, flag)
	}
	p.CookieFlags = append(p.CookieFlags, rule)
	return nil
}

func (p *parser) charset(args []string) (err error) {
	if len(args) != 1 {
		return errShape
	}
	p.Charset, err = syntax.Token.Parse(args[0])
	return err
}
