package options

import (
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
)

func TestValuesAsPeopleTypeThem(t *testing.T) {
	g, _ := ParseGlobal(map[string]string{"proxy-body-size": " 8M\n", "proxy-read-timeout": "5"})
	o, _ := g.Parse(false, map[string]string{
		annotation.Prefix + "proxy-read-timeout":     " 120 ",
		annotation.Prefix + "backend-protocol":       "grpcs",
		annotation.Prefix + "whitelist-source-range": "10.1.2.3/8,\r\n  192.0.2.1,\n2001:db8::/32\n",
		annotation.Prefix + "ssl-ciphers":            "EECDH+AESGCM:!aRSA:DHE-RSA-AES256-SHA:AES128-SHA",
	})
	if u := o.Upstream; o.MaxBody != 8<<20 || u.ReadTimeout != 2*time.Minute || u.Protocol != GRPCS {
		t.Errorf("the backend's options are %+v", u)
	}
	if a := o.Access.Allow; len(a) != 3 || a[0].String() != "10.0.0.0/8" || a[1].String() != "192.0.2.1/32" {
		t.Errorf("the allow list is %v", a)
	}
	if want := "ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES256-GCM-SHA384"; o.TLS.Ciphers != want {
		t.Errorf("the ciphers are %s, want %s", o.TLS.Ciphers, want)
	}
	if g.Defaults(false).Upstream.ReadTimeout != 5*time.Second {
		t.Error("an annotation changed the defaults")
	}
}

// A value is either taken or reported with a remedy, whichever annotation or key it is given to.
func FuzzEveryParser(f *testing.F) {
	for _, seed := range []string{"", "true", "0", "99999999999999999999", "a b", ",", "$1", "http://$host", "~*(", "\xff\n", "1h 200", "/$"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		data, annotations := map[string]string{}, map[string]string{}
		for name := range keys {
			data[name] = value
		}
		for row := range table.Rows() {
			annotations[annotation.Key(row.Name)] = value
		}
		g, problems := ParseGlobal(data)
		_, findings := g.Parse(true, annotations)
		for _, finding := range findings {
			problems = append(problems, finding.Problem)
		}
		for _, p := range problems {
			if !p.Code.Known() || p.Message == "" || p.Fix == "" || p.Fix == "write " {
				t.Errorf("%q gives %+v", value, p)
			}
		}
	})
}
