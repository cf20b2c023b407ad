package simulatecmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/size"
)

func sizeCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "size",
		Short: "Find the cheapest nodes that still survive the loss of a node or a zone",
		Long: `size tells which nodes to add and which to remove. It checks its answer by simulating it, and changes nothing.
What-ifs come first, so --scale web=300 asks what growth needs.

Prices come from --types, or from the node label eks-node-viewer/instance-price. With none, cost is counted in CPUs.`,
		Example: "  simulate size --live --survive zone --types types.csv",
		Args:    cobra.NoArgs,
	}
	var asked size.Options
	cmd.Flags().StringVar(&asked.Survive, "survive", "node", "what may be lost: a node, a zone, a pool, the nodes that share a value of `LABEL`, or none")
	cmd.Flags().StringArrayVar(&asked.Keep, "keep", nil, "never remove `NODES`, a name glob or a key=value selector; can be repeated")
	cmd.Flags().BoolVar(&asked.AllowDowntime, "allow-downtime", false, "also remove the node of a workload's only ready replica, if its replacement cannot start first")
	cmd.Flags().BoolVar(&asked.DeleteEmptyDirData, "delete-emptydir-data", false, "also remove nodes whose pods then lose their emptyDir data")
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "stop after this long, with the best answer that has been checked")
	complete(cmd, "survive", []string{"node", "zone", "pool", size.SurviveNothing})
	return question[report.SizeReport]{
		check: func() error {
			if *timeout <= 0 {
				return errors.New("--timeout takes a time above 0, such as 30s")
			}
			return nil
		},
		ask: func(ctx context.Context, snap *cluster.Snapshot, opts run.Options) (*report.SizeReport, error) {
			ctx, cancel := context.WithTimeout(ctx, *timeout)
			defer cancel()
			result, err := size.Find(ctx, snap, opts, asked)
			if errors.Is(err, context.DeadlineExceeded) {
				return nil, fmt.Errorf("no answer had passed its check after %s; raise --timeout", *timeout)
			}
			return result, err
		},
		inputOf: func(r *report.SizeReport) report.Input { return r.Input },
		formats: documentFormats(func(r *report.SizeReport) *output.Document {
			return output.SizeDocument(r, f.words(r.Input), asked.Flags())
		}),
		stopsItself: true,
		verdict:     func(*report.SizeReport) error { return cmd.Context().Err() },
	}.command(cmd, f)
}

// words returns the flags that give another command the same input and what-ifs.
func (f *flags) words(input report.Input) []string {
	words := f.input.Words()
	if f.types != "" {
		words = append(words, "--types", f.types)
	}
	for _, config := range f.configs {
		words = append(words, "--config", config)
	}
	for _, whatIf := range input.WhatIfs {
		words = append(words, whatIf.Flag, whatIf.Value)
	}
	return words
}
