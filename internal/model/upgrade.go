package model

// IgnoredUpgrade is a regex for the tokens that are taken out of an Upgrade header. After a switch to
// HTTP/2 or TLS, the backend would take requests that no guard has seen. Some Java clients offer these
// on every request, so they are not refused.
const IgnoredUpgrade = `(?i).*h2c.*|(?:h2|http|tls)(?:[^a-z0-9].*)?`
