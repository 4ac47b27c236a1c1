package agentpolicy

import "time"

// These types are format 1: every field that the agent of release 0.1.0 reads. A policy that fits
// them is sent bare. Never add to them, as that agent would ignore the field and admit the request.
// They share no type with the model, which is free to grow.

type auth1 struct {
	Owner     string `json:"owner"`
	Any       bool   `json:"any"`
	Addresses struct {
		Rules []struct {
			Range string `json:"range"`
			Allow bool   `json:"allow"`
		} `json:"rules"`
		Otherwise bool `json:"otherwise"`
	} `json:"addresses"`
	Basic struct {
		Realm string `json:"realm"`
		Users []struct {
			Name string `json:"name"`
		} `json:"users"`
		UserHeaders       []string `json:"userHeaders"`
		KeepAuthorization bool     `json:"keepAuthorization"`
	} `json:"basic"`
	External external1 `json:"external"`
}

type external1 struct {
	URL      text1    `json:"url"`
	Via      backend1 `json:"via"`
	Host     text1    `json:"host"`
	Loopback bool     `json:"loopback"`
	Method   string   `json:"method"`
	Headers  []struct {
		Name  string `json:"name"`
		Value text1  `json:"value"`
	} `json:"headers"`
	Copy []struct {
		From   string `json:"from"`
		To     string `json:"to"`
		Prefix string `json:"prefix"`
	} `json:"copy"`
	SignIn          text1  `json:"signIn"`
	ReturnParam     string `json:"returnParam"`
	AlwaysSetCookie bool   `json:"alwaysSetCookie"`
	CacheKey        text1  `json:"cacheKey"`
	Cache           []struct {
		Status int           `json:"status"`
		For    time.Duration `json:"for"`
	} `json:"cache"`
}

// text1 may name any variable, since a format 1 agent refuses one that it does not know.
type text1 []struct {
	Literal  string `json:"literal"`
	Variable string `json:"variable"`
	Name     string `json:"name"`
	Group    int    `json:"group"`
}

// backend1 is listed in full because the agent derives a cluster's name from all of it.
type backend1 struct {
	Namespace string `json:"namespace"`
	Service   string `json:"service"`
	Host      string `json:"host"`
	Port      uint16 `json:"port"`
	UDP       bool   `json:"udp"`
	Variant   struct {
		Protocol          string        `json:"protocol"`
		TLS               backendTLS1   `json:"tls"`
		Balancer          string        `json:"balancer"`
		ConnectTimeout    time.Duration `json:"connectTimeout"`
		IdleTimeout       time.Duration `json:"idleTimeout"`
		MaxRequests       uint32        `json:"maxRequests"`
		MaxHeadersKB      uint32        `json:"maxHeadersKB"`
		ClusterIP         bool          `json:"clusterIP"`
		Canary            bool          `json:"canary"`
		SendProxyProtocol bool          `json:"sendProxyProtocol"`
	} `json:"variant"`
}

type backendTLS1 struct {
	Enabled bool   `json:"enabled"`
	SNI     string `json:"sni"`
	Options struct {
		Min                string `json:"min"`
		Max                string `json:"max"`
		Ciphers            string `json:"ciphers"`
		PreferClientCipher bool   `json:"preferClientCipher"`
	} `json:"options"`
	Secret struct {
		Kind      string `json:"kind"`
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"secret"`
	VerifyName string `json:"verifyName"`
}

type rateLimit1 struct {
	Owner  string   `json:"owner"`
	Rates  []rate1  `json:"rates"`
	Exempt []string `json:"exempt"`
	// Key is the one field that a format 1 agent may ignore. It then counts by address, as its own
	// release does with the same ConfigMap. Refusing would stop every limited path during an upgrade.
	Key text1 `json:"key"`
}

type rate1 struct {
	Requests uint32        `json:"requests"`
	Per      time.Duration `json:"per"`
	Burst    uint32        `json:"burst"`
}
