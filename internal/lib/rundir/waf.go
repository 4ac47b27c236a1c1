package rundir

const (
	// WAFKey is the ext_authz context extension that holds a model.WAF as JSON. Such a call has no
	// PolicyKey, so an agent that knows no WAF refuses it.
	WAFKey = "waf"
	// UpgradeHeader holds the client's Upgrade header while that itself has a placeholder.
	UpgradeHeader = "x-lintel-upgrade"
)
