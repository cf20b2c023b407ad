// Command simulate replays a cluster through role-scheduler and the stock scheduler.
package main

import (
	"os"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/simulatecmd"
)

func main() { os.Exit(exit.Run(simulatecmd.New())) }
