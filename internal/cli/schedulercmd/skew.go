package schedulercmd

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/compatibility"
	"k8s.io/klog/v2"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/input/files"
)

const (
	emulationFlag = "emulated-version"
	// maxEmulationSkew is how many minor versions back a Kubernetes component can emulate.
	maxEmulationSkew = 3

	askTimeout  = 5 * time.Second
	askInterval = 2 * time.Second
	askDeadline = time.Minute
)

// matchServerVersion keeps the scheduler from being newer than its API server, where it would
// wait forever, with no message, for APIs that are not served.
func matchServerVersion(ctx context.Context, opts *options.Options, flags *pflag.FlagSet) error {
	if opts.WriteConfigTo != "" {
		return nil
	}
	server, err := askVersion(ctx, opts)
	if err != nil {
		return err
	}
	given, err := flags.GetStringSlice(emulationFlag)
	if err != nil {
		return err
	}
	built := opts.ComponentGlobalsRegistry.EffectiveVersionFor(compatibility.DefaultKubeComponent).BinaryVersion()
	emulate, err := emulationFor(built, server, given)
	if err != nil || emulate == "" {
		return err
	}
	klog.FromContext(ctx).Info("Emulating the API server's version", "flag", "--"+emulationFlag+"="+emulate)
	return flags.Set(emulationFlag, emulate)
}

// emulationFor returns the value that the flag needs, or nothing if it is right as given.
func emulationFor(built *version.Version, info *apiversion.Info, given []string) (string, error) {
	server, err := servedVersion(info)
	if err != nil {
		return "", err
	}
	built = version.MajorMinor(built.Major(), built.Minor())
	if oldest := built.SubtractMinor(maxEmulationSkew); server.LessThan(oldest) {
		return "", fmt.Errorf("the API server is Kubernetes %s, and --%s goes no lower than %s: upgrade the cluster", server, emulationFlag, oldest)
	}
	for _, value := range given {
		// A value that does not parse is left for upstream to refuse.
		if wanted, err := version.ParseMajorMinor(strings.TrimPrefix(value, compatibility.DefaultKubeComponent+"=")); err == nil && server.LessThan(wanted) {
			return "", fmt.Errorf("--%s=%s is newer than the API server: give --%[1]s=%[3]s, or leave the flag out", emulationFlag, value, server)
		}
	}
	if len(given) > 0 || !server.LessThan(built) {
		return "", nil
	}
	return server.String(), nil
}

// servedVersion returns the version that the API server emulates, if it reports one.
func servedVersion(info *apiversion.Info) (*version.Version, error) {
	if emulated, err := version.ParseMajorMinor(info.EmulationMajor + "." + info.EmulationMinor); err == nil {
		return emulated, nil
	}
	server, err := version.ParseMajorMinor(info.GitVersion)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's version, which --%s must not exceed: %w", emulationFlag, err)
	}
	return server, nil
}

func askVersion(ctx context.Context, opts *options.Options) (*apiversion.Info, error) {
	kubeconfig, err := kubeconfigPath(opts)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags(opts.Master, kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("outside a cluster, give --kubeconfig, or clientConnection.kubeconfig in the file of --config: %w", err)
	}
	config.Timeout = askTimeout
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	var info *apiversion.Info
	var lastErr error
	err = wait.PollUntilContextTimeout(ctx, askInterval, askDeadline, true, func(context.Context) (bool, error) {
		info, lastErr = client.ServerVersion()
		if lastErr != nil {
			klog.FromContext(ctx).Error(lastErr, "Waiting for the API server")
		}
		return lastErr == nil, nil
	})
	if err != nil {
		return nil, fmt.Errorf("the API server does not tell its version, which --%s must not exceed: %w", emulationFlag, lastErr)
	}
	return info, nil
}

// kubeconfigPath reads the configuration file without its defaults, which depend on the version.
func kubeconfigPath(opts *options.Options) (string, error) {
	if opts.ConfigFile == "" {
		return opts.Deprecated.Kubeconfig, nil
	}
	text, err := files.ReadDocument(opts.ConfigFile)
	var cfg configv1.KubeSchedulerConfiguration
	if err == nil {
		err = yaml.Unmarshal(text, &cfg)
	}
	if err != nil {
		return "", fmt.Errorf("--config %s: %w", opts.ConfigFile, err)
	}
	return cfg.ClientConnection.Kubeconfig, nil
}
