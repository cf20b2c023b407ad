// Package simulatecmd is the simulate command.
package simulatecmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/exit"
	"github.com/role-scheduler/role-scheduler/internal/nearmiss"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/terminal"
	"github.com/role-scheduler/role-scheduler/internal/version"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

type flags struct {
	paths     []string
	namespace string
	output    string
	failOn    []string
	options   simulate.Options
}

// New returns the command.
func New() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:     "simulate -f PATH...",
		Short:   "Replay a cluster through role-scheduler and the stock scheduler",
		Version: version.String(),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.compare(cmd) },
	}
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "file, folder, archive or -")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "default", "namespace of the objects that have none")
	cmd.Flags().StringVarP(&f.output, "output", "o", "table", "table or json")
	cmd.Flags().StringSliceVar(&f.options.Runs, "runs", nil, "runs to make")
	cmd.Flags().BoolVar(&f.options.All, "all", false, "cover every pod")
	cmd.Flags().BoolVar(&f.options.KeepBound, "keep-bound", false, "leave bound pods where they are")
	cmd.Flags().StringArrayVar(&f.options.Rollouts, "rollout", nil, "after placement, update these workloads")
	cmd.Flags().StringSliceVar(&f.failOn, "fail-on", nil, "exit 1 if the role-scheduler run has any of: "+strings.Join(faultKeys(), ", "))
	return cmd
}

func faultKeys() []string {
	var keys []string
	for _, fault := range report.Faults() {
		keys = append(keys, fault.Key)
	}
	return keys
}

func oneOf(flag string, allowed []string, values ...string) error {
	for _, value := range values {
		if !slices.Contains(allowed, value) {
			return fmt.Errorf("%s takes %s, not %q%s", flag, strings.Join(allowed, ", "), value, nearmiss.Hint(value, allowed))
		}
	}
	return nil
}

func (f *flags) compare(cmd *cobra.Command) error {
	err := errors.Join(oneOf("-o", []string{"table", "json"}, f.output), oneOf("--fail-on", faultKeys(), f.failOn...),
		oneOf("--runs", simulate.RunNames(), f.options.Runs...))
	if err != nil {
		return err
	}
	if len(f.failOn) > 0 && len(f.options.Runs) > 0 && !slices.Contains(f.options.Runs, simulate.RunRoleScheduler) {
		return errors.New("--fail-on judges the role-scheduler run, which --runs leaves out")
	}
	if len(f.paths) == 0 {
		return errors.New("no input: give -f PATH; see simulate --help")
	}
	snap, err := snapshot.Load(cmd.Context(), f.paths, snapshot.Options{Namespace: f.namespace, Stdin: cmd.InOrStdin()})
	if err != nil {
		return err
	}
	result, err := simulate.Run(cmd.Context(), snap, f.options)
	if err != nil {
		return err
	}
	terminal.Warn(cmd.ErrOrStderr(), result.Input.Warnings...)
	if f.output == "json" {
		err = report.JSON(cmd.OutOrStdout(), result)
	} else {
		err = report.Table(cmd.OutOrStdout(), result)
	}
	if err != nil {
		return err
	}
	return f.verdict(result)
}

func (f *flags) verdict(result *simulate.Report) error {
	var found []string
	for _, fault := range report.Faults() {
		if slices.Contains(f.failOn, fault.Key) {
			if n := fault.Of(result.Run(simulate.RunRoleScheduler).Summary); n > 0 {
				found = append(found, fmt.Sprintf("%d %s", n, fault.Key))
			}
		}
	}
	if len(found) > 0 {
		return exit.FindingsError("the role-scheduler run has " + strings.Join(found, ", "))
	}
	return nil
}
