package xds_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv/adstest"
	"github.com/lintel-ingress/lintel/xds"
)

func TestGoodClustersOfARejectedBatchAreSentAgain(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	specs := []xds.Spec{spec(xds.Route, "https", "changed"), spec(xds.Cluster, "bad", "poison"), spec(xds.Endpoints, "bad", "1")}
	for i := range 6 {
		specs = append(specs, spec(xds.Cluster, fmt.Sprint("good", i), "1"))
	}
	snapshot := f.put(specs...)
	p.settle("poison")
	f.wantRejections("cluster bad")
	f.wantProblems(problem.ProxyRejecting)
	for _, s := range specs {
		if held := p.Held[s.Key] == snapshot.Get(s.Key).Digest.String(); held == (s.Name == "bad") {
			t.Errorf("%s: held is %v", s.Key, held)
		}
	}

	f.Publish(xds.Update{{Type: xds.Cluster, Name: "bad"}: nil, {Type: xds.Endpoints, Name: "bad"}: nil}, time.Now())
	p.settle("")
	if status := f.status("a"); !status.InSync || status.Rejecting || status.LastRejection.Reason != "poisoned" {
		t.Errorf("status: %+v", status)
	}
}

func TestCertificateIsTriedOnceForTheFleet(t *testing.T) {
	f := start(t, xds.Options{})
	a, b := f.synced("a"), f.synced("b")
	b.Unsubscribe(xds.Secret, xds.Trial)
	b.expect()

	f.put(certificate("tls/shop", "renewed"))
	a.accept("secret lintel/trial=renewed")
	a.accept("secret tls/shop=renewed")
	b.Subscribe(xds.Secret, xds.Trial)
	if seen := b.settle(""); len(seen) != 2 || slices.ContainsFunc(seen, func(r adstest.Response) bool {
		return r.String() == "secret lintel/trial" && content(r) != "stand-in"
	}) {
		t.Errorf("the second proxy got %q", seen)
	}
}

func TestVerdictLastsAsLongAsAnyNameHasItsCertificate(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	f.put(certificate("tls/shop", "second"), certificate("tls/new", "first"))
	p.accept("secret lintel/trial=second")
	p.accept("secret tls/shop=second")
	p.Subscribe(xds.Secret, "tls/new")
	p.accept("secret tls/new=first")

	f.put(certificate("tls/new", "second"))
	p.accept("secret tls/new=second")
	f.put(certificate("tls/new", "first"))
	p.accept("secret lintel/trial=first")
}

func TestRejectedCertificateIsOverwrittenAndNeverNamed(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	f.put(certificate("tls/shop", "poison"), certificate("tls/new", "poison"))
	p.Nack(p.expect("secret lintel/trial=poison")[0], "no")
	p.accept("secret lintel/trial=stand-in")
	f.wantRejections("secret tls/new", "secret tls/shop")
	p.Subscribe(xds.Secret, "tls/new")
	p.accept("secret tls/new=stand-in")
}

func TestCertificateRejectedUnderItsNameIsOverwritten(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	f.put(certificate("tls/shop", "renewed"))
	p.accept("secret lintel/trial=renewed")
	p.Nack(p.expect("secret tls/shop=renewed")[0], "no")
	p.expect("secret tls/shop=stand-in")
	f.wantRejections("secret tls/shop")
}

func withParts(s xds.Spec, contents ...string) xds.Spec {
	for i, text := range contents {
		s.Parts = append(s.Parts, xds.NewPart(fmt.Sprint("host", i), []byte(text), func() (parts []*xds.Part) {
			for j, word := range strings.Fields(text) {
				parts = append(parts, xds.NewPart(fmt.Sprint("word", j), []byte(word), nil))
			}
			return parts
		}))
	}
	return s
}

func TestRejectionIsTracedToItsParts(t *testing.T) {
	for _, c := range []struct {
		about, head string
		parts, want []string
	}{
		{"two of many", "", []string{"a", "b poison c", "d", "e", "poison"}, []string{" > host1 > word1", " > host4 > word0"}},
		{"the head", "poison", []string{"a", "b"}, []string{""}},
		{"two parts together", "", []string{"a", "poi", "son", "b"}, []string{""}},
	} {
		for _, kind := range []xds.Type{xds.Route, xds.Listener} {
			t.Run(c.about+" of a "+kind.String(), func(t *testing.T) {
				f := start(t, xds.Options{})
				p := f.synced("a")
				f.put(withParts(spec(kind, "https", c.head), c.parts...))
				seen := p.settle("poison")
				var want []string
				for _, path := range c.want {
					want = append(want, kind.String()+" https"+path)
				}
				f.wantRejections(want...)
				for _, r := range seen[1:] {
					if !strings.HasSuffix(r.String(), xds.Trial) {
						t.Errorf("the trace sent %q", r)
					}
				}
				if last := seen[len(seen)-1]; content(last) != "" {
					t.Errorf("the trace left %q behind", content(last))
				}
			})
		}
	}
}

func TestOldEnvoyIsReportedAndQuarantinesNothing(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.dialNode(&corev3.Node{Id: "old\x1b[2J", UserAgentVersionType: &corev3.Node_UserAgentBuildVersion{
		UserAgentBuildVersion: &corev3.BuildVersion{Version: &typev3.SemanticVersion{MajorNumber: 1, MinorNumber: 39, Patch: 3}},
	}})
	p.subscribeAll().settle("to blue")
	if status := f.status("old [2J"); status.Supported || status.Version != "1.39.3" || status.Ready {
		t.Errorf("status: %+v", status)
	}
	f.wantProblems(problem.ProxyUnsupported, problem.ProxyRejecting)
	f.wantRejections()
}

func TestReasonIsFiltered(t *testing.T) {
	f := start(t, xds.Options{})
	p := f.synced("a")
	for text, want := range map[string]string{
		"missing ): /(a": "missing ): /(a",
		"goo.gle/debugonly \nname: \"x\"\nkey: \"hunter2\"\n: Proto constraint validation failed (Name: too short (0))": "Proto constraint validation failed (Name: too short (0))",
		"Proto constraint validation failed (Name: too short): key: \"hunter2\"":                                        "Proto constraint validation failed (Name: too short)",
		"listener x: goo.gle/debugstr key: \"hunt":                                                                      "listener x: a schema error, which Envoy cut short and has in its log",
		"bad config { key: hunter2 }":                                                                                   "bad config[...]",
		"bad key -----BEGIN PRIVATE KEY-----\nabc":                                                                      "bad key [...]",
		"bad user $apr1$salt$hash or {SHA}abc= here":                                                                    "bad user [...] or [...] here",
		"bad \"quoted \\\" text\" here\x1b":                                                                             "bad [...] here ",
		strings.Repeat("a ", 500):                                                                                       strings.Repeat("a ", 200),
		"":                                                                                                              "no reason given",
	} {
		f.put(spec(xds.Route, "https", text))
		p.Nack(p.expect("route https")[0], text)
		p.expect()
		if got := f.status("a").LastRejection.Reason; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestOnlyAStartingProxyTriesACertificateUnderItsName(t *testing.T) {
	f := start(t, xds.Options{})
	held := f.synced("earlier").Held
	f.put(certificate("shop.test", "poison"))
	named := func(p proxy) (contents []string) {
		p.Subscribe(xds.Secret, "shop.test")
		for _, r := range p.subscribeAll().settle("poison") {
			if r.String() == "secret shop.test" {
				contents = append(contents, content(r))
			}
		}
		return contents
	}

	starting := f.dial("starting")
	starting.Subscribe(xds.Listener)
	wantEqual(t, "a starting proxy", named(starting), "poison", "stand-in")
	if f.status("starting").Ready {
		t.Error("the gate opened on a rejected certificate")
	}

	running := f.dial("running")
	running.Held = held
	running.Subscribe(xds.Listener)
	wantEqual(t, "a running proxy", named(running), "stand-in")
}
