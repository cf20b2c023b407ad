// Package schedulercmd is the role-scheduler command. It follows upstream's own, which offers no
// way to reach the Scheduler between building and running it.
package schedulercmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/tools/cache"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/compatibility"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/component-base/term"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	upstreamv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"

	"github.com/role-scheduler/role-scheduler/internal/cli/version"
	schedulerconfig "github.com/role-scheduler/role-scheduler/internal/scheduling/config"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

// New returns the command, with upstream's flags and the given plugins.
func New(plugins ...app.Option) *cobra.Command {
	opts := options.NewOptions()
	cmd := &cobra.Command{
		Use: v1alpha1.SchedulerName,
		Long: `role-scheduler is kube-scheduler with the RoleFit plugin. It places the pods that have
"schedulerName: role-scheduler" on the nodes of their role, as RolePolicies define it.

It takes kube-scheduler's flags and configuration file. Unless those say otherwise, it runs
the role-scheduler profile and holds a lease of that name.`,
		Version: version.String(),
		Args:    cobra.NoArgs,
		// The emulated version decides the feature gates, which have to be set before logging starts.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := matchServerVersion(cmd.Context(), opts, cmd.Flags()); err != nil {
				return err
			}
			return opts.ComponentGlobalsRegistry.Set()
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return run(server.SetupSignalContext(), cmd, opts, plugins)
		},
	}
	global := opts.Flags.FlagSet("global")
	global.Bool("version", false, "Print the version of role-scheduler and of Kubernetes in it, and quit.")
	globalflag.AddGlobalFlags(global, cmd.Name(), logs.SkipLoggingConfigurationFlags())
	for _, flags := range opts.Flags.FlagSets {
		cmd.Flags().AddFlagSet(flags)
	}
	cmd.Flags().Lookup("leader-elect-resource-name").DefValue = v1alpha1.SchedulerName
	opts.Deprecated.QPS, opts.Deprecated.Burst = schedulerconfig.DefaultQPS, schedulerconfig.DefaultBurst
	for _, name := range []string{"kube-api-qps", "kube-api-burst"} {
		flag := cmd.Flags().Lookup(name)
		flag.DefValue = flag.Value.String()
	}
	columns, _, _ := term.TerminalSize(cmd.OutOrStdout())
	cliflag.SetUsageAndHelpFunc(cmd, *opts.Flags, columns)
	return cmd
}

func run(ctx context.Context, cmd *cobra.Command, opts *options.Options, plugins []app.Option) error {
	gates := opts.ComponentGlobalsRegistry.FeatureGateFor(compatibility.DefaultKubeComponent)
	if err := logsapi.ValidateAndApply(opts.Logs, gates); err != nil {
		return err
	}
	cliflag.PrintFlags(cmd.Flags())
	informerName, err := cache.NewInformerName(v1alpha1.SchedulerName)
	if err != nil {
		return fmt.Errorf("naming the informers: %w", err)
	}
	opts.InformerName = informerName
	installDefaults()

	config, sched, err := app.Setup(ctx, opts, plugins...)
	if err != nil {
		return err
	}
	if err := schedulerconfig.CheckPluginArgs(config.ComponentConfig.Profiles); err != nil {
		return fmt.Errorf("--config %s: %w", opts.ConfigFile, err)
	}
	rolefit.EnableSearch(sched)
	rolefit.WarmIndex(ctx, sched)
	if err := fenceByLease(ctx, config, sched); err != nil {
		return err
	}
	paceByBindings(sched, windowSize(config.ComponentConfig.ClientConnection.QPS))
	if mutable, ok := gates.(featuregate.MutableFeatureGate); ok {
		mutable.AddMetrics()
	}
	opts.ComponentGlobalsRegistry.AddMetrics()
	err = app.Run(ctx, config, sched)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // A signal is a normal way to stop.
	}
	return err
}

// installDefaults adds our defaults to upstream's scheme, so they apply with or without --config.
func installDefaults() {
	scheme.Scheme.AddTypeDefaultingFunc(&configv1.KubeSchedulerConfiguration{}, func(object any) {
		if cfg, ok := object.(*configv1.KubeSchedulerConfiguration); ok {
			schedulerconfig.Default(cfg)
			upstreamv1.SetObjectDefaults_KubeSchedulerConfiguration(cfg)
		}
	})
}
