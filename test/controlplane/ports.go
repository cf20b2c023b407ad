package controlplane

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Loopback is the only address on which tests listen.
const Loopback = "127.0.0.1"

// The kernel gives connections, and listeners on port 0, higher ports than these. So none of
// them takes one between our choice of it and its use.
const firstPort, portCount = 10000, 20000

var givenPorts sync.Map

// FreePort returns a port of the loopback interface that was unused a moment ago, and never the same one twice.
func FreePort(t testing.TB) string {
	t.Helper()
	for range portCount {
		port := strconv.Itoa(firstPort + rand.IntN(portCount))
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", net.JoinHostPort(Loopback, port)); err == nil {
			require.NoError(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}
