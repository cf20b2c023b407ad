package controlplane

import (
	"bytes"
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"k8s.io/client-go/rest"
)

// Fault is what a front does to a request.
type Fault int

// The faults.
const (
	NoFault Fault = iota
	// Refused fails the request before the API server sees it.
	Refused
	// AnswerLost fails it after the API server has carried it out.
	AnswerLost
)

// Front is an address for the API server that outlasts a Restart.
type Front struct {
	Config     *rest.Config
	Kubeconfig string
	// Disconnect ends the requests that are open, such as watches.
	Disconnect func()
}

// Front starts a proxy whose requests are made as user, or as an administrator if that is empty.
// faultFor, if set, picks the requests that fail.
func (c *Cluster) Front(t testing.TB, user string, faultFor func(*http.Request) Fault) Front {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The client may be killed before its request is passed on.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		fault := NoFault
		if faultFor != nil {
			fault = faultFor(r)
		}
		switch fault {
		case NoFault:
			c.forward(w, r, user)
			return
		case AnswerLost:
			c.forward(httptest.NewRecorder(), r.WithContext(context.WithoutCancel(r.Context())), user)
		case Refused:
		}
		http.Error(w, "injected fault", http.StatusInternalServerError)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	c.fronts = append(c.fronts, server)
	config := &rest.Config{Host: server.URL, BearerToken: "unused", QPS: clientQPS, Burst: clientQPS}
	config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Front{Config: config, Kubeconfig: writeKubeconfig(t, config), Disconnect: server.CloseClientConnections}
}

func (c *Cluster) forward(w http.ResponseWriter, r *http.Request, user string) {
	serving := c.serving.Load()
	if serving == nil {
		http.Error(w, "the API server is down", http.StatusBadGateway)
		return
	}
	config := rest.CopyConfig(serving)
	config.Impersonate.UserName = user
	// client-go caches the connections behind these transports.
	transport, err := rest.TransportFor(config)
	target, parseErr := url.Parse(config.Host)
	if err != nil || parseErr != nil {
		http.Error(w, "no route to the API server", http.StatusBadGateway)
		return
	}
	proxy := httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(target)
			request.Out.Header.Del("Authorization")
		},
	}
	proxy.ServeHTTP(w, r)
}
