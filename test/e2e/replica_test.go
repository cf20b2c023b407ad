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

// replica is a role-scheduler process that listens on the loopback interface.
type replica struct {
	*controlplane.Process
	port string
}

// runReplica starts one that serves its metrics to anyone.
func (c cluster) runReplica(t *testing.T, flags ...string) *replica {
	t.Helper()
	port := controlplane.FreePort(t)
	return &replica{port: port, Process: c.RunScheduler(t, "role-scheduler", append([]string{
		"--bind-address=" + controlplane.Loopback, "--secure-port=" + port, "--authorization-always-allow-paths=/metrics,/debug/pprof/*",
	}, flags...)...)}
}

// get sends no credentials where token is empty.
func (r *replica) get(path, token string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, "https://"+net.JoinHostPort(controlplane.Loopback, r.port)+path, nil)
	if err != nil {
		return "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	//nolint:gosec // The process has a self-signed certificate, which it keeps in memory.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return string(body), err
}

// metrics returns each series by its name and labels, read just after a garbage collection.
func (r *replica) metrics() (map[string]float64, error) {
	if _, err := r.get("/debug/pprof/heap?gc=1", ""); err != nil {
		return nil, err
	}
	text, err := r.get("/metrics", "")
	values := map[string]float64{}
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			values[line[:i]], _ = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return values, err
}
