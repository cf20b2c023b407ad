package simulatecmd

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/inputflags"
	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/input/nodetypes"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/run"
	"github.com/role-scheduler/role-scheduler/internal/sim/whatif"
)

// flags holds the flags that all commands share.
type flags struct {
	input   inputflags.Flags
	options run.Options

	types                                     string
	configs, addNodes, labels, taints, scales []string
}

func (f *flags) addTo(cmd *cobra.Command) {
	set := cmd.PersistentFlags()
	f.input.AddTo(set)
	set.StringSliceVar(&f.options.Runs, "runs", nil, "make only these `RUNS`: recorded, stock, stock-rendered, role-scheduler")
	set.BoolVar(&f.options.All, "all", false, "place every pod again, not only those that have a role or name role-scheduler")
	set.BoolVar(&f.options.KeepBound, "keep-bound", false, "leave running pods where they are, and place only those that have no node")
	set.StringArrayVar(&f.configs, "config", nil, "use the scheduler profiles of a KubeSchedulerConfiguration: `[stock=|role-scheduler=]FILE`")
	set.StringVar(&f.types, "types", "", "read node types from a CSV `FILE` with name, cpu, memory and price, for size and for --add-nodes POOL/TYPE/ZONE=COUNT")
	set.StringArrayVar(&f.addNodes, "add-nodes", nil, "what if: add COUNT nodes like NODES, or like the node in a file: `NODES=COUNT`, as in pool=web=3")
	set.StringArrayVar(&f.labels, "label", nil, "what if: set a label with `NODES:KEY=VALUE`, or remove it with NODES:KEY-")
	set.StringArrayVar(&f.taints, "taint", nil, "what if: set a taint with `NODES:KEY=VALUE:EFFECT`, or remove it with NODES:KEY-")
	set.StringArrayVar(&f.options.Cordons, "cordon", nil, "what if: cordon `NODES`, a name glob or a key=value selector; running pods stay where they are")
	set.StringArrayVar(&f.options.Drains, "drain", nil, "what if: drain `NODES`, a name glob or a key=value selector; only the evicted pods are placed again")
	set.StringArrayVar(&f.scales, "scale", nil, "what if: scale a workload to N replicas: `WORKLOAD=N`")
	set.StringArrayVar(&f.options.Rollouts, "rollout", nil, "what if: do a rolling update of each `WORKLOAD` that matches this glob")
	complete(cmd, "runs", report.RunNames())
}

// asItIsUnlessAfresh gives cmd the flag --afresh. Without it, the check that it returns leaves running pods where they are.
func (f *flags) asItIsUnlessAfresh(cmd *cobra.Command) (check func() error) {
	afresh := cmd.Flags().Bool("afresh", false, "place the pods that have a role again first, as a replay does")
	return func() error {
		if *afresh && f.options.KeepBound {
			return errors.New("--afresh and --keep-bound ask for opposite things; give one")
		}
		f.options.KeepBound = f.options.KeepBound || !*afresh && !f.options.All
		return nil
	}
}

// load reads the input once all flags have been found good, as reading may take long.
func (f *flags) load(cmd *cobra.Command) (*cluster.Snapshot, run.Options, error) {
	opts := f.options
	opts.Namespace = f.input.Namespace
	err := errors.Join(
		exit.OneOf("--runs", report.RunNames(), opts.Runs...),
		parseAll("--add-nodes", f.addNodes, parseAddition, &opts.AddNodes), parseAll("--label", f.labels, parseLabel, &opts.Labels),
		parseAll("--taint", f.taints, parseTaint, &opts.Taints), parseAll("--scale", f.scales, parseScale, &opts.Scales),
	)
	for _, config := range f.configs {
		warnings, configErr := applyConfig(cmd.Context(), config, &opts)
		message.Warn(cmd.ErrOrStderr(), warnings...)
		err = errors.Join(err, configErr)
	}
	var types []cluster.NodeType
	if f.types != "" && err == nil {
		var warnings []string
		types, warnings, err = nodetypes.Load(cmd.Context(), f.types)
		message.Warn(cmd.ErrOrStderr(), warnings...)
	}
	if err != nil {
		return nil, opts, err
	}
	snap, err := f.input.Load(cmd)
	if err == nil {
		snap.NodeTypes = types
	}
	for i := 0; err == nil && i < len(opts.AddNodes); i++ {
		err = readModelNode(cmd, snap, &opts.AddNodes[i])
	}
	return snap, opts, err
}

// readModelNode reads the node to copy from a file, if the name is a file's and not a node's.
func readModelNode(cmd *cobra.Command, snap *cluster.Snapshot, addition *whatif.NodeAddition) error {
	_, err := os.Stat(addition.Like)
	if isFile := err == nil; !isFile || slices.ContainsFunc(snap.Nodes, func(node *corev1.Node) bool { return node.Name == addition.Like }) {
		return nil
	}
	file, err := input.Load(cmd.Context(), []string{addition.Like}, input.Options{})
	if err != nil {
		return fmt.Errorf("--add-nodes: %w", err)
	}
	if len(file.Nodes) != 1 {
		return fmt.Errorf("--add-nodes: %s holds %d nodes, and must hold one", addition.Like, len(file.Nodes))
	}
	message.Warn(cmd.ErrOrStderr(), file.Warnings...)
	addition.Node = file.Nodes[0]
	return nil
}
