package main

import (
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	certutil "k8s.io/client-go/util/cert"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/object"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain URL",
		Short: "Say what happens to a request, and why",
		Long: `Say which certificate, Ingress or route, rule and pods serve a request, which guards, redirects and
rewrites apply, and why each other candidate lost. No request is sent.

Exit status: 0 explained, whatever the request would get; 1 explained, but part of the manifests
could not be read; 2 could not run.`,
		Example: `  controlplane explain https://shop.example/cart -f manifests/
  controlplane explain https://shop.example/admin -X POST -H 'X-Canary: always' --client 10.1.2.3
  controlplane explain https://api.example/ --ingress-class nginx -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one URL, such as https://shop.example/cart, and put -f before each file")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in, format, question := bindInput(cmd), bindOutput(cmd), bindQuestion(cmd)
	in.partial = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		question.URL = args[0]
		request, err := explain.Parse(*question)
		if err != nil {
			return err
		}
		translation, err := in.translate()
		if err != nil {
			return err
		}
		answer, err := explain.WithStandIns(translation, request)
		if err != nil {
			return err
		}
		answer.Unseen = translation.Unseen
		unread := mistakes(translation.Files)
		if err := errors.Join(printAs(cmd, *format, answer, answer.Print), in.warn(unread)); err != nil || len(unread) == 0 {
			return err
		}
		return errFound
	}
	return cmd
}

// bindQuestion adds the flags that describe a request, under curl's names where it has them.
func bindQuestion(cmd *cobra.Command) *explain.Question {
	q, set := &explain.Question{}, cmd.Flags()
	set.StringVarP(&q.Method, "request", "X", "GET", "the request's `method`")
	set.StringArrayVarP(&q.Headers, "header", "H", nil, "a request header, as `'Name: value'` (repeatable)")
	set.StringVar(&q.Client, "client", explain.DefaultClient, "the `address` that connects")
	set.StringVar(&q.SNI, "sni", "", "the `name` in the TLS handshake, or - for none (default the URL's host)")
	set.Var(refValue(&q.Gateway, object.Gateway), "gateway", "the Gateway that the client dials, if several have the URL's host and port")
	set.FuncP("user", "u", "`user:password` for basic auth", func(text string) error {
		q.Headers = append(q.Headers, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(text)))
		return nil
	})
	set.Var(scalar(&q.Chain, "file", "", func(path string) ([]*x509.Certificate, error) {
		chain, err := certutil.CertsFromFile(path)
		if err != nil {
			return nil, fmt.Errorf("give a PEM certificate: %w", err)
		}
		return chain, nil
	}), "cert", "the client's certificate and its issuers, as PEM; no key is needed")
	methods := strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("request", cobra.FixedCompletions(methods, cobra.ShellCompDirectiveNoFileComp)))
	return q
}
