//go:build cluster

// Command echo is the backend of the cluster test. With no argument it only waits, as a pod's sandbox must.
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if len(os.Args) > 1 {
		go func() { log.Fatal(http.ListenAndServe(":8080", describe(os.Args[1]))) }()
		go func() { log.Fatal(echoTCP(":5540")) }()
		go func() { log.Fatal(echoUDP(":5540")) }()
	}
	<-ctx.Done()
}

func describe(version string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Echo-Version", version)
		w.Header().Set("Echo-Client", r.Header.Get("X-Forwarded-For"))
		_ = json.NewEncoder(w).Encode(r.Header)
	}
}

func echoTCP(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}()
	}
}

func echoUDP(address string) error {
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	for datagram := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(datagram)
		if err != nil {
			return err
		}
		_, _ = conn.WriteTo(datagram[:n], from)
	}
}
