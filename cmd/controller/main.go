// Command controller is role-controller, which keeps RolePolicies true in a running cluster.
package main

import (
	"os"
	"runtime/debug"

	"github.com/role-scheduler/role-scheduler/internal/cli/controllercmd"
	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
)

// gcPercent is half of Go's default. The heap is mostly a copy of the cluster, and no pod waits for the controller's CPU time.
const gcPercent = 50

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	os.Exit(exit.Run(controllercmd.New()))
}
