// Command rolectl drafts, checks, audits and applies RolePolicies.
package main

import (
	"os"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/rolectlcmd"
)

func main() { os.Exit(exit.Run(rolectlcmd.New())) }
