package model

// WAF has the agent inspect a request with ModSecurity rules. It travels there as JSON, as Auth does.
type WAF struct {
	// Owner is the Ingress, as namespace/name.
	Owner string `json:"owner"`
	// Rules are snippets of ModSecurity's language, in the order that nginx would load them. The fields from
	// Blocks to BodyLimit follow from them.
	Rules []string `json:"rules"`
	// Blocks is set if a rule may refuse a request. Otherwise matches are only logged, and a request that
	// cannot be inspected is served.
	Blocks    bool `json:"blocks,omitempty"`
	CoreRules bool `json:"coreRules,omitempty"`
	// BodyLimit is the most bytes of a body that are inspected. With 0, no body is waited for.
	BodyLimit uint32 `json:"bodyLimit,omitempty"`
	// TransactionID, unless empty, names the request in its audit record.
	TransactionID Text `json:"transactionID,omitempty"`
}
