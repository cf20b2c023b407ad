// Package simulatecmd is the simulate command.
package simulatecmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// questions holds the subcommands. Each is in a file of its own.
var questions = []func(*flags) *cobra.Command{
	planCommand,
	diffCommand,
	explainCommand,
	capacityCommand,
	surviveCommand,
	sizeCommand,
	exportCommand,
}

// New returns the command.
func New() *cobra.Command {
	var f flags
	cmd := replayCommand(&f)
	f.addTo(cmd)
	var names []string
	for _, newCommand := range questions {
		sub := newCommand(&f)
		cmd.AddCommand(sub)
		names = append(names, sub.Name())
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		last := len(names) - 1
		return fmt.Errorf("unknown command %q; each input needs a -f of its own, and the commands are %s and %s", args[0], strings.Join(names[:last], ", "), names[last])
	}
	return cmd
}
