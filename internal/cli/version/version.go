// Package version tells which release a program is, and which Kubernetes it is built on.
package version

import (
	"fmt"
	"runtime/debug"
)

// Version is set at link time.
var Version = "devel"

// String returns both versions, as --version prints them.
func String() string {
	return fmt.Sprintf("%s (Kubernetes %s)", Version, Kubernetes())
}

// Kubernetes returns the version of the k8s.io/kubernetes module that is linked in.
func Kubernetes() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "k8s.io/kubernetes" {
				return module.Version
			}
		}
	}
	return "unknown"
}
