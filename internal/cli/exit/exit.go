// Package exit runs a command and turns its outcome into an exit status.
package exit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

const (
	statusFindings    = 1
	statusBadInput    = 2
	statusInterrupted = 130
)

// FindingsError says that a command did its work and found what it was asked to fail on.
type FindingsError string

func (e FindingsError) Error() string { return string(e) }

// OneOf returns a usage error, with a hint, unless every value of a flag is an allowed one.
func OneOf(flag string, allowed []string, values ...string) error {
	for _, value := range values {
		if !slices.Contains(allowed, value) {
			return fmt.Errorf("%s takes %s, not %q%s", flag, strings.Join(allowed, ", "), value, message.Hint(value, allowed))
		}
	}
	return nil
}

// Run runs the command until it ends or is interrupted, and returns the exit status.
func Run(cmd *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C then ends the process at once.
	context.AfterFunc(ctx, stop)

	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	err := cmd.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		cmd.PrintErrln(cmd.Name() + ": interrupted")
		return statusInterrupted
	}
	cmd.PrintErrln(cmd.Name() + ": " + message.EscapeLines(err.Error()))
	if errors.As(err, new(FindingsError)) {
		return statusFindings
	}
	return statusBadInput
}
