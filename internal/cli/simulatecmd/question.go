package simulatecmd

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/progress"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/sim/replay"
)

type formats[T any] map[string]func(io.Writer, *T) error

func (f formats[T]) names() []string { return slices.Sorted(maps.Keys(f)) }

// question is the course that every command takes: check the flags, load, simulate, warn, print.
type question[T any] struct {
	flags   *flags
	formats formats[T]
	output  string
	inputOf func(*T) replay.Input
}

func (q *question[T]) addOutputFlag(cmd *cobra.Command, usual string) *cobra.Command {
	cmd.Flags().StringVarP(&q.output, "output", "o", usual, "output `FORMAT`: "+strings.Join(q.formats.names(), ", "))
	complete(cmd, "output", q.formats.names())
	return cmd
}

func complete(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (q *question[T]) answer(cmd *cobra.Command, ask func(context.Context, *cluster.Snapshot, replay.Options) (*T, error)) (*T, error) {
	if err := exit.OneOf("-o", q.formats.names(), q.output); err != nil {
		return nil, err
	}
	snap, opts, err := q.flags.load(cmd)
	if err != nil {
		return nil, err
	}
	stderr := cmd.ErrOrStderr()
	meter := progress.New(stderr, time.Now)
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		opts.Progress = func(p replay.Progress) { meter.Update(p.Step, p.Done, p.Total) }
	}
	opts.Notify = func(text string) { message.Warn(stderr, text) }
	result, err := ask(cmd.Context(), snap, opts)
	meter.Clear()
	if err != nil {
		return nil, err
	}
	// The snapshot's own warnings come first, and were printed when it was loaded.
	message.Warn(stderr, q.inputOf(result).Warnings[len(snap.Warnings):]...)
	return result, q.formats[q.output](cmd.OutOrStdout(), result)
}
