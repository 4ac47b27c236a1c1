package options

import "testing"

func TestTheConfigMapsRulesCoverRoutesOfOtherInputs(t *testing.T) {
	g, _ := ParseGlobal(map[string]string{enableModSecurity: "true", modSecuritySnippet: "SecRuleEngine On"})
	if settings, findings := g.ParseGuards(nil); !settings.Filters() || len(findings) > 0 {
		t.Errorf("got %+v and %+v", settings.WAF, findings)
	}
}
