package agentpolicy

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/model"
)

// The policies of a later release, each with a field that this one lacks.
const (
	laterAuth      = `{"owner":"shop/web","basic":{"users":[{"name":"ann","secondFactor":true}]}}`
	laterRateLimit = `{"owner":"shop/web","rates":[{"requests":100,"per":1,"burst":100}],"costInCoins":2}`
)

// If this fails after the model has gained a field, give that field omitempty or omitzero.
// Otherwise every guarded path would be refused during an upgrade.
func TestFormat1KeepsItsBytes(t *testing.T) {
	office := netip.MustParsePrefix("192.0.2.0/24")
	got := EncodeAuth(&model.Auth{
		Owner: "shop/web", Any: true,
		Addresses: &model.AddressList{Rules: []model.AddressRule{{Range: office, Allow: true}}},
		Basic:     &model.BasicAuth{Realm: "Staff", Users: []model.User{{Name: "ann", Hash: "secret"}}},
		External: &model.ExternalAuth{
			URL: model.Text{{Literal: "https://login"}, {Variable: model.VarURI}},
			Via: &model.BackendID{Namespace: "shop", Service: "login", Port: 443, Variant: model.Variant{
				TLS: model.BackendTLS{Enabled: true, SNI: "login"},
			}},
			Headers: []model.Header{{Name: "A"}}, Copy: []model.HeaderCopy{{From: "B", To: "C"}},
			Cache: []model.CacheRule{{Status: 200, For: time.Second}},
		},
	})
	want := `{"owner":"shop/web","any":true,` +
		`"addresses":{"rules":[{"range":"192.0.2.0/24","allow":true}],"otherwise":false},` +
		`"basic":{"realm":"Staff","users":[{"name":"ann"}]},` +
		`"external":{"url":[{"literal":"https://login"},{"variable":"uri"}],` +
		`"via":{"namespace":"shop","service":"login","port":443,"variant":{"tls":{"enabled":true,"sni":"login"}}},` +
		`"headers":[{"name":"A"}],"copy":[{"from":"B","to":"C"}],"cache":[{"status":200,"for":1000000000}]}}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	limit := EncodeRateLimit(&model.RateLimit{
		Owner: "shop/web", Rates: []model.Rate{{Requests: 2, Per: time.Second, Burst: 10}}, Exempt: []netip.Prefix{office},
	})
	if diff := cmp.Diff([]string{
		`{"owner":"shop/web","rates":[{"requests":2,"per":1000000000,"burst":10}],"exempt":["192.0.2.0/24"]}`,
	}, limit); diff != "" {
		t.Error(diff)
	}
}

func TestLaterFieldsGetTheEnvelope(t *testing.T) {
	for _, policy := range []string{laterAuth, `{"external":{"via":{"variant":{"tls":{"options":{"novel":1}}}}}}`} {
		if got, want := encodeAuth(policy), `{"format":2,"policy":`+policy+`}`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	const single = `,"rates":[{"requests":1,"per":3600000000000,"burst":0}]}`
	want := []string{`{"format":2,"policy":{}` + single, `{"format":2,"policy":` + laterRateLimit + single}
	if diff := cmp.Diff(want, encodeRateLimit(laterRateLimit)); diff != "" {
		t.Error(diff)
	}
}

// A field that stays out of the JSON would reach no agent, and change no policy's format.
func TestNoFieldOfAPolicyIsHidden(t *testing.T) {
	seen := map[reflect.Type]bool{reflect.TypeFor[netip.Prefix](): true}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || seen[typ] {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			name := typ.Name() + "." + field.Name
			// Without the hashes, which travel beside the policy, an agent admits nobody.
			if (!field.IsExported() || field.Tag.Get("json") == "-") && name != "User.Hash" {
				t.Errorf("%s is not in the policy's JSON, so an older agent cannot tell that it misses something", name)
			}
			visit(field.Type)
		}
	}
	visit(reflect.TypeFor[model.Auth]())
	visit(reflect.TypeFor[model.RateLimit]())
}

func TestDecodeTakesOnlyWhatItWhollyUnderstands(t *testing.T) {
	const known = `{"owner":"shop/web"}`
	for text, want := range map[string]string{
		known:                                 "",
		`{"format":2,"policy":` + known + `}`: "",
		laterAuth:                             "secondFactor",
		encodeAuth(laterAuth):                 "secondFactor",
		`{"format":3,"policy":` + known + `}`: "unknown format 3",
		`{"format":2,"policy":{},"also":{}}`:  "also",
		`{"format":2}`:                        "EOF",
		`{"policy":` + known + `}`:            "policy",
		known + known:                         "after top-level value",
	} {
		policy, err := Decode[model.Auth](text)
		if want == "" && (err != nil || policy.Owner != "shop/web") {
			t.Errorf("%s: got %v, %v", text, policy, err)
		} else if want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
	descriptors := encodeRateLimit(laterRateLimit)
	if first, err := Decode[model.RateLimit](descriptors[0]); err != nil || len(first.Rates) > 0 {
		t.Errorf("the first descriptor is %v, %v, want no limit", first, err)
	}
	if _, err := Decode[model.RateLimit](descriptors[1]); err == nil {
		t.Error("a rate limit with an unknown field is accepted")
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{laterAuth, encodeAuth(laterAuth), `{"format":2,"policy":{"any":true}}`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := Decode[model.Auth](text)
		if err != nil {
			return
		}
		encoded := EncodeAuth(policy)
		if again, err := Decode[model.Auth](encoded); err != nil || EncodeAuth(again) != encoded {
			t.Errorf("%s does not survive encoding: %v", encoded, err)
		}
	})
}
