// Package controllercmd is the role-controller command.
package controllercmd

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/cli/profiles"
	"github.com/role-scheduler/role-scheduler/internal/cli/version"
	"github.com/role-scheduler/role-scheduler/internal/controller"
	"github.com/role-scheduler/role-scheduler/internal/controller/admissionsync"
	"github.com/role-scheduler/role-scheduler/internal/move"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// renewDeadline is controller-runtime's default, from which the lock takes its request timeout.
const renewDeadline = 10 * time.Second

type flags struct {
	controller.Options
	kubeconfig, metricsAddress, probeAddress string
	schedulerLease, schedulerConfig          string
	leaderElect                              bool
	ownLease                                 types.NamespacedName
	keepsAdmission                           bool
	admission                                admission.Options
}

// New returns the command.
func New() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   v1alpha1.ControllerName,
		Short: "Keep RolePolicies true in a running cluster",
		Long: `role-controller writes each RolePolicy's status. It moves pods only for a policy that has
rebalance, and sets deletion costs only for a role that has orderScaleDown.`,
		Version: version.String(),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	set := cmd.Flags()
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file; the default is KUBECONFIG, ~/.kube/config or the pod's service account")
	set.StringVar(&f.metricsAddress, "metrics-bind-address", "0", "address for /metrics, over HTTP; 0 serves none")
	set.StringVar(&f.probeAddress, "health-probe-bind-address", ":8081", "address for /healthz and /readyz; 0 serves none")
	set.BoolVar(&f.leaderElect, "leader-elect", true, "act only while holding a lease; turn it off only where two copies can never run")
	set.StringVar(&f.ownLease.Namespace, "leader-election-namespace", "", "namespace of that lease; the default is that of --scheduler-lease")
	set.StringVar(&f.ownLease.Name, "leader-election-id", v1alpha1.ControllerName, "name of that lease")
	set.StringVar(&f.schedulerLease, "scheduler-lease", "kube-system/"+v1alpha1.SchedulerName, "the scheduler's lease, as NAMESPACE/NAME; no pod moves unless it is held")
	set.StringVar(&f.schedulerConfig, "scheduler-config", "", "the scheduler's configuration file, if it changes the profile")
	set.BoolVar(&f.Rebalance.Enabled, "rebalance", true, "move the pods of policies that have rebalance")
	set.DurationVar(&f.Rebalance.ScheduleTimeout, "schedule-timeout", move.DefaultScheduleTimeout, "how long a replacement may be without a node")
	set.DurationVar(&f.Rebalance.ProvisionTimeout, "provision-timeout", move.DefaultProvisionTimeout, "how long it may wait for an autoscaler, under requestNodes")
	set.DurationVar(&f.Rebalance.ReadyTimeout, "ready-timeout", move.DefaultReadyTimeout, "how long a replacement may take to get ready")
	set.DurationVar(&f.Rebalance.Backoff, "backoff", 5*time.Minute, "how long a workload is left alone after a move goes wrong; it doubles each time")
	set.BoolVar(&f.OrderScaleDown, "order-scale-down", true, "set deletion costs for roles that have orderScaleDown")
	set.BoolVar(&f.keepsAdmission, "admission", false, "keep the output of rolectl admission in step with the policies")
	set.BoolVar(&f.admission.KeepScheduler, "admission-keep-scheduler", false, "as rolectl admission --keep-scheduler")
	set.BoolVar(&f.admission.Enforce, "admission-enforce", false, "as rolectl admission --enforce")
	logFlags := flag.NewFlagSet("log", flag.ContinueOnError)
	klog.InitFlags(logFlags)
	set.AddGoFlag(logFlags.Lookup("v"))
	return cmd
}

func (f *flags) complete(ctx context.Context) (err error) {
	namespace, name, _ := strings.Cut(f.schedulerLease, "/")
	switch {
	case namespace == "" || name == "" || strings.Contains(name, "/"):
		return fmt.Errorf("--scheduler-lease takes NAMESPACE/NAME, not %q", f.schedulerLease)
	case min(f.Rebalance.ProvisionTimeout, f.Rebalance.ScheduleTimeout, f.Rebalance.ReadyTimeout, f.Rebalance.Backoff) <= 0:
		return errors.New("--provision-timeout, --schedule-timeout, --ready-timeout and --backoff must be more than 0")
	case !f.keepsAdmission && f.admission != admission.Options{}:
		return errors.New("--admission-keep-scheduler and --admission-enforce need --admission")
	}
	f.Rebalance.SchedulerLease = types.NamespacedName{Namespace: namespace, Name: name}
	f.ownLease.Namespace = cmp.Or(f.ownLease.Namespace, namespace)
	if f.schedulerConfig != "" {
		var cfg *configv1.KubeSchedulerConfiguration
		f.Profiles, cfg, err = profiles.Read(ctx, f.schedulerConfig, report.RunRoleScheduler)
		if err != nil {
			return fmt.Errorf("--scheduler-config %s: %w", f.schedulerConfig, err)
		}
		if len(cfg.Extenders) > 0 && f.Rebalance.Enabled {
			return fmt.Errorf("--scheduler-config %s: it has extenders, so where a pod would land is not known; set --rebalance=false", f.schedulerConfig)
		}
	}
	return nil
}

func (f *flags) run(ctx context.Context) error {
	log.SetLogger(klog.Background())
	if err := f.complete(ctx); err != nil {
		return err
	}
	mgr, err := f.newManager()
	if err != nil {
		return err
	}
	err = errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping), controller.Setup(mgr, f.Options))
	if err == nil && f.keepsAdmission {
		err = admissionsync.Setup(mgr, f.admission)
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (f *flags) newManager() (manager.Manager, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	// The loop makes one request at a time, and the API server's own fairness bounds that.
	config.QPS = -1
	options := manager.Options{
		Metrics: metricsserver.Options{BindAddress: f.metricsAddress}, HealthProbeBindAddress: f.probeAddress,
		LeaderElection: f.leaderElect, LeaderElectionID: f.ownLease.Name, LeaderElectionReleaseOnCancel: true,
	}
	if f.leaderElect {
		if options.LeaderElectionResourceLockInterface, err = f.newLock(config); err != nil {
			return nil, err
		}
	}
	return manager.New(config, options)
}

// newLock makes the lock itself, since a move is checked against the lease, and that takes our identity.
func (f *flags) newLock(config *rest.Config) (resourcelock.Interface, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	f.Rebalance.OwnLease, f.Rebalance.Identity = f.ownLease, host+"_"+string(uuid.NewUUID())
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, f.ownLease.Namespace, f.ownLease.Name,
		resourcelock.ResourceLockConfig{Identity: f.Rebalance.Identity}, config, renewDeadline)
}
