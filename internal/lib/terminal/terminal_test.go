package terminal

import (
	"bytes"
	"errors"
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

func printed(t *testing.T, colour bool, write func(*Printer)) string {
	t.Helper()
	var out bytes.Buffer
	p := New(&out)
	p.colour = p.colour || colour
	write(p)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestUsersTextCannotControlTheTerminal(t *testing.T) {
	got := printed(t, false, func(p *Printer) {
		p.Printf("%s|%v|%s|%3d|%-4s|\n", "a\x1b[2Jb\nc\u202e\u009b", errors.New("x\ry"), Red.Of("é\a\xff"), 7, Bold.Of("ab"))
	})
	if want := `a\x1b[2Jb\nc\u202e\u009b|x\ry|é\a` + "\ufffd|  7|ab  |\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestColourWrapsThePaddedText(t *testing.T) {
	got := printed(t, true, func(p *Printer) { p.Printf("%-4s%s", Green.Of("ok"), "plain") })
	if want := "\x1b[32mok  \x1b[0mplain"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProblemStartsWithFileAndLine(t *testing.T) {
	found := problem.Problem{Code: problem.HostInvalid, Field: "spec.rules[0].host", Value: "a_b", Message: "not a DNS name",
		Fix: "correct it", File: "shop.yaml", Line: 9}.On(object.Ref{Kind: object.Ingress, Namespace: "shop", Name: "web"})
	want := "shop.yaml:9: error: HostInvalid in Ingress shop/web\n    spec.rules[0].host \"a_b\": not a DNS name; its rule is left out\n    Fix: correct it\n"
	if got := printed(t, false, func(p *Printer) { p.Problem(found) }); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
