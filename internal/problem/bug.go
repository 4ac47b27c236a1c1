package problem

// InternalError is a panic that was contained.
var InternalError = define("InternalError", Error, "Lintel hit a bug of its own, and logged the stack. Until what it was reading changes, an Ingress's hosts, a host or a backend answer 503, a canary gets no traffic, a TLS Secret counts as unusable, TCP and UDP ports close, and the ConfigMap keeps its last content.")
