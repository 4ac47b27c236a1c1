package waf

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/lib/seclang"
)

const (
	on        = "SecRuleEngine On\n"
	injection = "/?q=1%27%20or%20%271%27=%271"
	form      = "application/x-www-form-urlencoded"
)

var recommended, core = seclang.Recommended().Text, seclang.CoreRules().Text

func compile(t testing.TB, rules ...string) *RuleSet {
	t.Helper()
	set, err := Compile(rules)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(set.Close)
	return set
}

func get(uri string) *Request {
	return &Request{
		Client: netip.MustParseAddr("192.0.2.1"), Method: "GET", URI: uri, Protocol: "HTTP/1.1", Hostname: "shop.test",
		Port: 80, Header: http.Header{"Host": {"shop.test"}, "User-Agent": {"Mozilla/5.0"}, "Accept": {"*/*"}},
	}
}

func post(contentType, body string) *Request {
	r := get("/")
	r.Method, r.Body = "POST", []byte(body)
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return r
}

func upload(size int) *Request {
	return post("multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.txt\""+
		"\r\n\r\n"+strings.Repeat("a", size)+"\r\n--b--\r\n")
}

func TestVerdicts(t *testing.T) {
	compile(t, core) // Kept open, so that the others share its regexes.
	type want = map[*Request]int
	put := post(form, "a=b")
	put.Method = "PUT"
	for name, tt := range map[string]struct {
		rules []string
		want  want
	}{
		"detection is the default": {[]string{recommended, core}, want{get(injection): 0, post("application/json", "{"): 0}},
		"the first setting wins": {[]string{on, recommended, core}, want{
			get("/?q=shoes"): 0, get(injection): 403, put: 403, upload(1 << 20): 0,
			post("application/json", `{"a":"b"}`): 0, post("application/json", "{"): 400,
			post("application/json", `{"a":"<script>alert(1)</script>"}`): 403,
			post("text/xml", `<a>1' or '1'='1</a>`):                       403,
			post(form, "a="+strings.Repeat("b", 131072)):                  413,
			get("/?" + strings.Repeat("a=1&", 1001)):                      400,
		}},
		"removed by id":  {[]string{on + "SecRuleRemoveById 942100-942999", core}, want{get(injection): 0, put: 403}},
		"removed by tag": {[]string{on + "SecRuleRemoveByTag attack-sqli", core}, want{get(injection): 0, put: 403}},
		"removed by message": {[]string{on + `SecRuleRemoveByMsg "Method is not allowed by policy"`, core},
			want{get(injection): 403, put: 0}},
		"a target removed": {[]string{on + "SecRuleUpdateTargetById 942100 !ARGS:q", core},
			want{get(injection): 0, get(strings.Replace(injection, "q", "r", 1)): 403}},
		"a target removed by tag": {[]string{on + "SecRuleUpdateTargetByTag attack-sqli !ARGS:q", core},
			want{get(injection): 0, get(strings.Replace(injection, "q", "r", 1)): 403}},
		"removed for a path": {[]string{
			on + `SecRule REQUEST_URI "@beginsWith /sql" "id:1,phase:2,pass,nolog,ctl:ruleRemoveById=942100"`, core,
		}, want{get("/sql" + injection): 0, get(injection): 403}},
		"methods": {[]string{on + `SecAction "id:900200,phase:1,nolog,pass,setvar:tx.allowed_methods=GET PUT"`, core},
			want{put: 0, post(form, "a=b"): 403}},
		"another status": {[]string{on + `SecRuleUpdateActionById 949110 "t:none,deny,status:423"`, core},
			want{get(injection): 423, get("/"): 0}},
		"a default action does not end scoring": {[]string{on + `SecDefaultAction "phase:2,pass,log,tag:team=a"`, core},
			want{get(injection): 403, get("/"): 0}},
		"a rule without a phase": {[]string{on + `SecRule REMOTE_ADDR "!@ipMatch 192.0.2.2" "id:1,deny,status:418"`},
			want{get("/"): 418}},
		"a chain": {[]string{on + "SecRule REQUEST_URI \"^/a b\" \\\r\n \"id:1,deny,chain\"\r\nSecRule ARGS:x \"@pm one two\""},
			want{get("/a%20b?x=TWO"): 403, get("/a%20b?x=three"): 0, get("/?x=two"): 0}},
		"over the limit": {[]string{on + "SecRequestBodyLimit 10"},
			want{post(form, "a=12345678"): 0, post(form, "a=123456789"): 413}},
		"partly inspected": {[]string{on + "SecRequestBodyLimit 10\nSecRequestBodyLimitAction ProcessPartial\n" +
			`SecRule ARGS bad "id:1,phase:2,deny"`},
			want{post(form, "a=bad456789"): 403, post(form, "a=12345678bad"): 0}},
	} {
		t.Run(name, func(t *testing.T) {
			set := compile(t, tt.rules...)
			for r, status := range tt.want {
				if v, err := set.Inspect(t.Context(), r); err != nil || v.Status != status {
					t.Errorf("%s %.40s %.40q: status %d, want %d: %v, %+v", r.Method, r.URI, r.Body, v.Status, status, err, v.Record)
				}
			}
		})
	}
}

func TestOnlyAMatchIsRecorded(t *testing.T) {
	set := compile(t, recommended, core)
	if v, _ := set.Inspect(t.Context(), get("/")); v.Record != nil {
		t.Errorf("a harmless request has the record %+v", v.Record)
	}
	v, err := set.Inspect(t.Context(), get(injection))
	if err != nil || v.Record == nil || v.Record.Matches[0].Rule != 942100 || v.Record.Matches[0].Variable != "ARGS:q" {
		t.Errorf("got %+v, %v", v.Record, err)
	}
}

func TestCostlyRulesAreGivenUp(t *testing.T) {
	doubling := `SecAction "id:1,phase:1,pass,setvar:tx.a=x"` + "\n"
	for id := 2; id < 30; id++ {
		doubling += fmt.Sprintf("SecAction \"id:%d,phase:1,pass,setvar:tx.a=%%{tx.a}%%{tx.a}\"\n", id)
	}
	if _, err := compile(t, doubling).Inspect(t.Context(), get("/")); !errors.Is(err, ErrTooCostly) {
		t.Errorf("a variable of 256 MiB gives %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	set := compile(t, recommended)
	if _, err := set.Inspect(ended, get("/")); !errors.Is(err, ErrTooCostly) {
		t.Errorf("a request whose time is up gives %v", err)
	}
	if _, err := set.Inspect(t.Context(), get("/")); err != nil {
		t.Errorf("the next request gives %v", err)
	}
}

// Whatever the translator accepts must compile in the agent, where nobody could be told of a fault.
func FuzzAcceptedRulesCompile(f *testing.F) {
	for _, seed := range []string{
		recommended,
		`SecRule ARGS|!ARGS:/^a/|&TX:b "!@rx a\"b" "id:1,phase:1,t:md5,t:hexEncode,deny,msg:'a, %{tx.b}',chain"` +
			"\nSecRule REQUEST_URI \"@pm a b\" \"setvar:'tx.a=+1'\"",
		`SecAction "id:2,pass,ctl:ruleRemoveTargetById=1;ARGS:a,ctl:ruleRemoveByTag=a,skipAfter:END"` + "\nSecMarker END",
		"SecRule XML:/* \"@within a\" id:3,block,severity:2,tag:a\nSecRuleUpdateActionById 3 redirect:/a,status:302",
		"SecRule ARGS \"@validateByteRange 1-9\" id:4\nSecRuleUpdateTargetById 4 !ARGS:a\nSecRuleRemoveById 4 7-9",
		"SecDefaultAction phase:2,deny,status:400\nSecRuleRemoveByMsg a\n" +
			"SecRuleRemoveByTag b\nSecRuleUpdateTargetByTag a ARGS",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		snippet, err := seclang.Parse(text)
		if err != nil {
			return
		}
		program, err := seclang.Link(snippet)
		if err != nil {
			return
		}
		set, err := Compile([]string{text})
		if err != nil {
			t.Fatalf("%v in:\n%s", err, program.Directives)
		}
		defer set.Close()
		if _, err := set.Inspect(t.Context(), post(form, "a=b")); err != nil && !errors.Is(err, ErrTooCostly) {
			t.Fatal(err)
		}
	})
}

func BenchmarkInspect(b *testing.B) {
	text := strings.Repeat("the+quick+brown+fox+", 52)
	for _, tt := range []struct {
		name    string
		rules   []string
		request *Request
	}{
		{"recommended/GET", []string{recommended}, get("/search?q=shoes&page=2")},
		{"core/GET", []string{on, recommended, core}, get("/search?q=shoes&page=2")},
		{"core/form-1KiB", []string{on, recommended, core}, post(form, "a="+text)},
		{"core/form-100KiB", []string{on, recommended, core}, post(form, "a="+strings.Repeat(text, 100))},
		{"core/upload-10MiB", []string{on, recommended, core}, upload(10 << 20)},
	} {
		set := compile(b, tt.rules...)
		b.Run(tt.name, func(b *testing.B) {
			b.ReportAllocs()
			start := processorTime()
			for b.Loop() {
				if v, err := set.Inspect(b.Context(), tt.request); err != nil || v.Status != 0 {
					b.Fatal(v, err)
				}
			}
			b.ReportMetric((processorTime()-start).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It cannot fail for this process.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkCompile reports what the first rule set with the Core Rule Set keeps, and what each further one adds.
func BenchmarkCompile(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	before, start := heap(), processorTime()
	compile(b, recommended, core)
	spent, first := processorTime()-start, heap()
	for b.Loop() {
		compile(b, on, recommended, core)
	}
	b.ReportMetric(spent.Seconds()*1000, "first-cpu-ms")
	b.ReportMetric(first-before, "first-MiB")
	b.ReportMetric((heap()-first)/float64(b.N), "further-MiB")
}
