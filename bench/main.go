// Command bench measures spread and latency beside the stock scheduler, and prints the tables of
// docs/performance.md. Run it from the root of the checkout.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
)

type options struct {
	short, check, record bool
	only, namespace      string
	paths                []string
	peakOf               string
}

func main() {
	var o options
	cmd := &cobra.Command{Use: "bench", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) }}
	flags := cmd.Flags()
	flags.BoolVar(&o.short, "short", false, "run the short form")
	flags.BoolVar(&o.check, "check", false, "run the short form, and exit 1 if spread or allocations are worse than in "+baselinePath)
	flags.BoolVar(&o.record, "record", false, "run the short form, and write "+baselinePath)
	flags.StringVar(&o.only, "only", "", "run the scenarios that match this regular expression")
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "replay these files instead of the scenarios")
	flags.StringVarP(&o.namespace, "namespace", "n", "default", "namespace of the objects that have none")
	flags.StringVar(&o.peakOf, "peak-of", "", "run one set-up, and print only the process's peak memory")
	cmd.MarkFlagsMutuallyExclusive("check", "record", "only")
	cmd.MarkFlagsMutuallyExclusive("check", "record", "filename")
	os.Exit(exit.Run(cmd))
}

func (o *options) scenarios(ctx context.Context) ([]scenario, error) {
	if len(o.paths) > 0 {
		snap, err := loadCluster(ctx, o.namespace, o.paths)
		return []scenario{{name: "yours", clusters: 1, cluster: fixed(snap), setups: allSetups, rollout: true}}, err
	}
	only, err := regexp.Compile(o.only)
	if err != nil {
		return nil, fmt.Errorf("--only: %w", err)
	}
	all, err := suite(ctx, ".", o.short || o.check || o.record)
	all = slices.DeleteFunc(all, func(s scenario) bool { return !only.MatchString(s.name) })
	if err == nil && len(all) == 0 {
		err = errors.New("--only matches no scenario")
	}
	return all, err
}

func (o *options) run(cmd *cobra.Command) error {
	scenarios, err := o.scenarios(cmd.Context())
	if err != nil {
		return err
	}
	if o.peakOf != "" {
		return printPeak(cmd, scenarios[0], o.peakOf)
	}
	var outcomes []outcome
	for _, s := range scenarios {
		cmd.PrintErrln("measuring", s.name)
		results, err := measure(cmd.Context(), s)
		for i := 0; s.peakMemory && err == nil && i < 2; i++ {
			results[i].peakBytes, err = peakOf(cmd.Context(), s, results[i].setup)
		}
		if err != nil {
			return err
		}
		outcomes = append(outcomes, outcome{s, results})
	}
	if _, err := tables(outcomes).WriteTo(cmd.OutOrStdout()); err != nil {
		return err
	}
	switch {
	case o.record:
		return recordBaseline(outcomes)
	case o.check:
		return checkBaseline(outcomes)
	}
	return nil
}

// peakOf runs one set-up in a process of its own, as peak memory is the whole process's.
func peakOf(ctx context.Context, s scenario, of setup) (int64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	child := exec.CommandContext(ctx, self, "--only", "^"+s.name+"$", "--peak-of", of.name) //nolint:gosec // It is this program.
	child.Stderr = os.Stderr
	output, err := child.Output()
	if err != nil {
		return 0, fmt.Errorf("measuring peak memory: %w", err)
	}
	return strconv.ParseInt(string(output), 10, 64)
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// printPeak prints 0 on a system without /proc.
func printPeak(cmd *cobra.Command, s scenario, setupName string) error {
	s.setups = slices.DeleteFunc(slices.Clone(s.setups), func(candidate setup) bool { return candidate.name != setupName })
	if _, err := measure(cmd.Context(), s); err != nil {
		return err
	}
	var kibibytes int64
	status, _ := os.ReadFile("/proc/self/status")
	if match := highWaterMark.FindSubmatch(status); match != nil {
		kibibytes, _ = strconv.ParseInt(string(match[1]), 10, 64)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), kibibytes<<10)
	return err
}
