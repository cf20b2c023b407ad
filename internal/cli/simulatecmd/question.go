package simulatecmd

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	htmlreport "github.com/role-scheduler/role-scheduler/internal/cli/output/html"
	"github.com/role-scheduler/role-scheduler/internal/cli/progress"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
)

// formats holds the writers of a result, by the name that -o takes.
type formats[T any] map[string]func(io.Writer, *T) error

// question is the course that every command takes: check the flags, load, simulate, warn, print, judge.
type question[T any] struct {
	// check, if set, looks at the command's own flags before the input is read.
	check   func() error
	ask     func(context.Context, *cluster.Snapshot, run.Options) (*T, error)
	inputOf func(*T) report.Input
	// formats holds those other than json, which every question has.
	formats formats[T]
	// isFrugal is set for a question that gates a build, where memory is short. It makes little garbage.
	isFrugal bool
	// stopsItself is set where ask has a result to give when it is interrupted.
	stopsItself bool
	// verdict, if set, turns findings into an exit status.
	verdict func(*T) error
}

// command gives cmd the -o flag, and has it answer the question.
func (q question[T]) command(cmd *cobra.Command, f *flags) *cobra.Command {
	writers := formats[T]{"json": output.JSON[T]}
	maps.Copy(writers, q.formats)
	names, usual := slices.Sorted(maps.Keys(writers)), "table"
	if writers[usual] == nil {
		usual = "json"
	}
	format := cmd.Flags().StringP("output", "o", usual, "output `FORMAT`: "+strings.Join(names, ", "))
	complete(cmd, "output", names)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if q.check != nil {
			if err := q.check(); err != nil {
				return err
			}
		}
		if err := exit.OneOf("-o", names, *format); err != nil {
			return err
		}
		result, err := q.answer(cmd, f)
		if err != nil {
			return err
		}
		if err := writers[*format](cmd.OutOrStdout(), result); err != nil || q.verdict == nil {
			return err
		}
		return q.verdict(result)
	}
	return cmd
}

func (q question[T]) answer(cmd *cobra.Command, f *flags) (*T, error) {
	snap, opts, err := f.load(cmd)
	if err != nil {
		return nil, err
	}
	paceGarbageCollection(q.isFrugal)
	stderr := cmd.ErrOrStderr()
	meter := progress.New(stderr, time.Now)
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		opts.Progress = func(p run.Progress) { meter.Update(p.Step, p.Done, p.Total) }
	}
	opts.Notify = func(text string) { message.Warn(stderr, text) }
	ask := func() (*T, error) { return q.ask(cmd.Context(), snap, opts) }
	if !q.stopsItself {
		// Undoing what a large simulation has done takes seconds, and nobody needs it.
		whole := ask
		ask = func() (*T, error) { return files.UntilDone(cmd.Context(), whole) }
	}
	result, err := ask()
	meter.Clear()
	if err != nil {
		return nil, err
	}
	// The snapshot's own warnings come first, and were printed when it was loaded.
	message.Warn(stderr, q.inputOf(result).Warnings[len(snap.Warnings):]...)
	return result, nil
}

// paceGarbageCollection is for the time after loading. A scheduling cycle leaves some 50 KiB of garbage.
func paceGarbageCollection(frugal bool) {
	switch {
	case os.Getenv("GOGC") != "":
	case frugal:
		debug.SetGCPercent(50)
	default:
		debug.SetGCPercent(200)
	}
}

func complete(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func oneArg(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one %s; see %s --help", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}

// documentFormats returns the formats of a result that is laid out as a output.Document.
func documentFormats[T any](layOut func(*T) *output.Document) formats[T] {
	return formats[T]{
		"table": func(w io.Writer, result *T) error { return layOut(result).WriteTable(w) },
		"html":  func(w io.Writer, result *T) error { return htmlreport.WriteDocument(w, layOut(result)) },
	}
}
