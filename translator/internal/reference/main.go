// Command reference writes the annotation and problem references into the folder that it is given.
package main

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

//go:embed *.tmpl
var pages embed.FS

// facts is what the pages are made from.
type facts struct {
	Families []options.Family
	Problems []problem.Entry

	MaxPaths, MaxRegex, MaxInstructions           int
	SnippetRoutes, UnderWildcards                 int
	AnnotationKiB, UsersKiB, TextKiB, RepeatedMiB int

	Routes, AllInstructions, Entry, Range, Copies, Share int
	Headers, Variables, TextVariables                    int
	AuthoritiesMiB, ChainKiB, Searched                   int
}

// Count is how many annotations have an outcome.
func (f facts) Count(outcome annotation.Outcome) (n int) {
	for _, family := range f.Families {
		for _, a := range family.Annotations {
			if a.Outcome() == outcome {
				n++
			}
		}
	}
	return n
}

// Keys lists the ConfigMap's keys that have an outcome.
func (facts) Keys(outcome annotation.Outcome) []options.KeyGroup { return options.Keys(outcome) }

func names(list []string) string { return "`" + strings.Join(list, "`, `") + "`" }

var markdown = strings.NewReplacer("|", `\|`, "*", `\*`, "$", `\$`, "<", `\<`, `\`, `\\`)

func sentence(text string) string {
	return markdown.Replace(strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + ".")
}

func write(folder string) error {
	templates := template.Must(template.New("").Funcs(template.FuncMap{"cell": markdown.Replace, "sentence": sentence, "names": names}).ParseFS(pages, "*.tmpl"))
	data := facts{
		Families: options.Families, Problems: problem.Catalogue(),
		MaxPaths: limits.MaxPaths, MaxRegex: pattern.MaxLength, MaxInstructions: pattern.MaxInstructions,
		SnippetRoutes: snippet.MaxRoutes, UnderWildcards: limits.MaxUnderWildcards,
		AnnotationKiB: limits.MaxAnnotation >> 10, UsersKiB: limits.MaxUsers >> 10, TextKiB: syntax.MaxText >> 10, RepeatedMiB: limits.MaxRepeated >> 20,
		Routes: limits.MaxRoutes, AllInstructions: limits.MaxInstructions,
		Entry: limits.EntryBytes, Range: limits.RangeBytes, Copies: limits.WildcardCopies, Share: limits.UnderWildcardsShare,
		Headers: limits.MaxHeaders, Variables: limits.MaxVariables, TextVariables: syntax.MaxVariables,
		AuthoritiesMiB: limits.MaxAuthorities >> 20, ChainKiB: limits.MaxChain >> 10, Searched: limits.MaxSearched,
	}
	for _, name := range []string{"annotations.md", "problems.md"} {
		var page strings.Builder
		if err := templates.ExecuteTemplate(&page, name+".tmpl", data); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, name), []byte(page.String()), 0o644); err != nil { //nolint:gosec // Docs are public.
			return err
		}
	}
	return nil
}

func main() {
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
