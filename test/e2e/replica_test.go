package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/role-scheduler/role-scheduler/test/controlplane"
)

// replica is a role-scheduler process that serves its metrics to anyone on the loopback interface.
type replica struct {
	*controlplane.Process
	address string
}

func (c cluster) runReplica(t *testing.T, flags ...string) *replica {
	t.Helper()
	port := controlplane.FreePort(t)
	return &replica{address: net.JoinHostPort(controlplane.Loopback, port), Process: c.RunScheduler(t, "role-scheduler", append([]string{
		"--bind-address=" + controlplane.Loopback, "--secure-port=" + port, "--authorization-always-allow-paths=/metrics,/debug/pprof/*",
	}, flags...)...)}
}

func (r *replica) get(path string) (string, error) {
	//nolint:gosec // The process has a self-signed certificate, which it keeps in memory.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get("https://" + r.address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, response.Status)
	}
	return string(body), err
}

// metrics returns each series by its name and labels, read just after a garbage collection.
func (r *replica) metrics() (map[string]float64, error) {
	if _, err := r.get("/debug/pprof/heap?gc=1"); err != nil {
		return nil, err
	}
	text, err := r.get("/metrics")
	values := map[string]float64{}
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			values[line[:i]], _ = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return values, err
}
