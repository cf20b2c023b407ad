// Command controller is role-controller, which keeps RolePolicies true in a running cluster.
package main

import (
	"os"

	"github.com/role-scheduler/role-scheduler/internal/cli/controllercmd"
	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
)

func main() { os.Exit(exit.Run(controllercmd.New())) }
