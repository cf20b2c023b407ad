package controlplane

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
	"testing"
)

// Loopback is the only address on which tests listen.
const Loopback = "127.0.0.1"

// The kernel gives connections, and listeners on port 0, higher ports than these. So none of
// them takes one between our choice of it and its use.
const firstPort, portCount = 10000, 20000

// reservations keeps the sockets from being collected, which would close them.
var reservations sync.Map

// FreePort returns a port of the loopback interface that was unused a moment ago, and never the same one twice.
func FreePort(t testing.TB) string {
	t.Helper()
	for range portCount {
		port := strconv.Itoa(firstPort + rand.IntN(portCount))
		// Holding the UDP port keeps the tests of other packages from picking the same number.
		reservation, err := net.ListenPacket("udp", net.JoinHostPort(Loopback, port))
		if err != nil {
			continue
		}
		if reservations.Store(port, reservation); isFree(port) {
			return port
		}
	}
	t.Fatal("no port is free")
	return ""
}

func isFree(port string) bool {
	// A program that is started meanwhile would hold the listener open for a moment.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", net.JoinHostPort(Loopback, port))
	return err == nil && listener.Close() == nil
}
