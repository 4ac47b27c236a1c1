package main

import (
	"net"
	"strconv"
)

type ports struct{ http, https, xds, debug, metrics string }

// choosePorts takes the usual ports where they are free.
func choosePorts() (ports, error) {
	p := ports{http: "8080", https: "8443", xds: "18000", debug: "18001", metrics: "18002"}
	for _, port := range []*string{&p.http, &p.https, &p.xds, &p.debug, &p.metrics} {
		listener, chosen, err := listen(*port)
		if err != nil {
			return p, err
		}
		defer listener.Close() // Held to the end, so that no port is chosen twice.
		*port = chosen
	}
	return p, nil
}

// listen listens on the port, or on any other if that one is busy.
func listen(port string) (net.Listener, string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, "", err
		}
	}
	return listener, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), nil
}
