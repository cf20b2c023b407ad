package inputflags

import (
	"cmp"
	"errors"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Connection is kubectl's flags for reaching a cluster.
type Connection struct {
	kubeconfig *genericclioptions.ConfigFlags
	flags      *pflag.FlagSet
}

// AddTo registers the flags, and shows only --kubeconfig and --context.
func (c *Connection) AddTo(flags *pflag.FlagSet) {
	c.kubeconfig, c.flags = genericclioptions.NewConfigFlags(false), pflag.NewFlagSet("connection", pflag.ContinueOnError)
	c.kubeconfig.Namespace, c.kubeconfig.CacheDir = nil, nil
	c.kubeconfig.AddFlags(c.flags)
	c.flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "kubeconfig" && flag.Name != "context" })
	flags.AddFlagSet(c.flags)
}

// Config returns the connection that the flags and the kubeconfig give.
func (c *Connection) Config() (*rest.Config, error) {
	config, err := c.kubeconfig.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// With no kubeconfig, the library falls back on localhost:8080, which is rarely what the user means.
	raw, _ := c.kubeconfig.ToRawKubeConfigLoader().RawConfig()
	if config.Host == clientcmd.ClusterDefaults.Server && *c.kubeconfig.APIServer == "" && raw.CurrentContext+*c.kubeconfig.Context == "" {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or give --kubeconfig")
	}
	return config, nil
}

// Namespace returns that of the kubeconfig's context.
func (c *Connection) Namespace() string {
	// Config reports a kubeconfig that cannot be read.
	namespace, _, _ := c.kubeconfig.ToRawKubeConfigLoader().Namespace()
	return cmp.Or(namespace, metav1.NamespaceDefault)
}
