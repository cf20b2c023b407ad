package rolectlcmd

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/inputflags"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// moveQPS lets a move look at its workload a few times a second.
const moveQPS = 50

type moveFlags struct {
	move.ByHand
	connection      inputflags.Connection
	plan, from, how string
	namespace       string
	requestNode     bool
}

func moveCommand() *cobra.Command {
	var f moveFlags
	cmd := &cobra.Command{
		Use:   "move [-n NAMESPACE] POD... | --plan FILE",
		Short: "Move pods to other nodes, starting each new pod first where that is possible",
		Long: `move makes moves in the cluster of your kubeconfig, one at a time, and stops at the first that fails.
A Deployment's new pod starts first, and the old one serves until that is available. Ctrl-C calls the open move off.

Exit status: 0 all moved, 1 a move failed, 2 bad input or usage.`,
		Example: "  simulate plan --live -o json | rolectl move --plan -\n  rolectl move -n shop web-5d4f7b9c6-x2k8q",
		RunE:    f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.plan, "plan", "", "make the moves in `FILE`, from simulate plan -o json; - is standard input")
	flags.StringVarP(&f.namespace, "namespace", "n", "", "the pods' `NAMESPACE` (default: that of the kubeconfig's context)")
	flags.StringVar(&f.from, "from", "", "fail unless the pod is still on `NODE`")
	flags.StringVar(&f.how, "how", "", "move by this `WAY`: surge or evict (default: surge where that is possible)")
	flags.BoolVar(&f.AllowDowntime, "allow-downtime", false, "also evict a workload's only ready replica, if its replacement cannot start first")
	flags.BoolVar(&f.DeleteEmptyDirData, "delete-emptydir-data", false, "also move pods whose emptyDir data is then lost")
	flags.BoolVar(&f.requestNode, "request-node", false, "surge, and let the replacement wait for an autoscaler to add its node")
	flags.DurationVar(&f.ProvisionTimeout, "provision-timeout", move.DefaultProvisionTimeout, "how long it may wait for that")
	flags.DurationVar(&f.ScheduleTimeout, "schedule-timeout", move.DefaultScheduleTimeout, "how long a replacement may be without a node")
	flags.DurationVar(&f.ReadyTimeout, "ready-timeout", move.DefaultReadyTimeout, "how long a replacement may take to be available")
	f.connection.AddTo(flags)
	for _, name := range []string{"namespace", "from", "how", "request-node"} {
		cmd.MarkFlagsMutuallyExclusive("plan", name)
	}
	return cmd
}

func (f *moveFlags) run(cmd *cobra.Command, pods []string) error {
	requests, err := f.requests(cmd, pods)
	if err != nil {
		return err
	}
	config, err := f.connection.Config()
	if err != nil {
		return err
	}
	config.QPS, config.Burst, config.WarningHandler = moveQPS, moveQPS, rest.NoWarnings{}
	log.SetLogger(logr.Discard())
	if f.Client, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	if f.Core, err = corev1client.NewForConfig(config); err != nil {
		return err
	}
	f.Clock, f.By = clock.RealClock{}, cmd.Root().Name()
	for i, request := range requests {
		name := request.Namespace + "/" + request.Pod
		f.Progress = func(text string) {
			// A move in progress matters more than its report.
			_, _ = fmt.Fprintln(cmd.OutOrStdout(), message.Escape(fmt.Sprintf("[%d/%d] %s: %s", i+1, len(requests), name, text)))
		}
		if err := f.Move(cmd.Context(), request); err != nil {
			return exit.FindingsError(fmt.Sprintf("%s: %v\nstopped after %d of %s", name, err, i, message.Plural(len(requests), "move")))
		}
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), message.Plural(len(requests), "move"), "made")
	return err
}

func (f *moveFlags) requests(cmd *cobra.Command, pods []string) ([]move.Request, error) {
	switch {
	case (f.plan == "") == (len(pods) == 0):
		return nil, fmt.Errorf("name pods, or give --plan FILE; see %s --help", cmd.CommandPath())
	case min(f.ScheduleTimeout, f.ProvisionTimeout, f.ReadyTimeout) <= 0:
		return nil, errors.New("--provision-timeout, --schedule-timeout and --ready-timeout must be above 0")
	case f.requestNode && f.how == string(report.Evict):
		return nil, errors.New("--request-node surges, so it does not go with --how evict")
	case f.plan != "":
		requests, err := readPlan(cmd, f.plan)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", files.DisplayName(f.plan), err)
		}
		return requests, nil
	}
	namespace := cmp.Or(f.namespace, f.connection.Namespace())
	if err := inputflags.CheckNamespace("-n", namespace); err != nil {
		return nil, err
	}
	if f.how != "" {
		if err := exit.OneOf("--how", ways, f.how); err != nil {
			return nil, err
		}
	}
	way := move.Way{How: report.How(f.how)}
	if f.requestNode {
		way = move.Way{How: report.Surge, RequestsNode: true}
	}
	var requests []move.Request
	for _, pod := range pods {
		requests = append(requests, move.Request{Namespace: namespace, Pod: strings.TrimPrefix(pod, "pod/"), From: f.from, Way: way})
	}
	return requests, nil
}

var ways = []string{string(report.Surge), string(report.Evict)}
