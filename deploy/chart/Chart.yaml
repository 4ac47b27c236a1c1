apiVersion: v2
name: lintel
description: An Ingress controller for Envoy that serves ingress-nginx's Ingresses unchanged
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [ingress, envoy, ingress-nginx]
