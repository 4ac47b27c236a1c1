apiVersion: v1
kind: Namespace
metadata:
  name: lintel
  labels:
    pod-security.kubernetes.io/enforce: restricted
