// Package inputflags holds the flags by which commands name their input.
package inputflags

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
	"github.com/role-scheduler/role-scheduler/internal/input"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Flags is -f, --policy, -n, and --live with kubectl's flags for a connection.
type Flags struct {
	Paths       []string
	PolicyPaths []string
	Namespace   string
	Live        bool

	connection Connection
}

// AddTo registers the flags.
func (f *Flags) AddTo(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&f.Paths, "filename", "f", nil, "read objects from `PATH`: a file, folder, archive, or - for standard input; can be repeated")
	flags.StringArrayVar(&f.PolicyPaths, "policy", nil, "read only the RolePolicies from `PATH`; they replace others of the same name; can be repeated")
	flags.StringVarP(&f.Namespace, "namespace", "n", metav1.NamespaceDefault, "the `NAMESPACE` of objects that name none; it is not a filter")
	flags.BoolVar(&f.Live, "live", false, "read the cluster of your kubeconfig, and change nothing; kubectl's --server, --as and the like work too")
	f.connection.AddTo(flags)
}

// CheckNamespace refuses a name that no namespace could have. from says where the user gave it.
func CheckNamespace(from, namespace string) error {
	if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
		return fmt.Errorf("%s %q is not a valid namespace name: %s", from, namespace, strings.Join(problems, "; "))
	}
	return nil
}

// CheckStdin refuses to read standard input for both -f and --policy.
func CheckStdin(paths, policyPaths []string) error {
	if slices.Contains(paths, files.StdinPath) && slices.Contains(policyPaths, files.StdinPath) {
		return errors.New("-f and --policy cannot both read standard input")
	}
	return nil
}

// LoadPolicies reads the RolePolicies under the paths, and passes over all other objects.
func LoadPolicies(cmd *cobra.Command, paths []string) ([]*v1alpha1.RolePolicy, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	snap, err := input.Load(cmd.Context(), paths, input.Options{Stdin: cmd.InOrStdin()})
	if err != nil {
		return nil, err
	}
	if len(snap.Policies) == 0 {
		return nil, fmt.Errorf("%s: holds no RolePolicy", strings.Join(paths, ", "))
	}
	message.Warn(cmd.ErrOrStderr(), snap.Warnings...)
	return snap.Policies, nil
}

// Load reads the input, and prints its warnings.
func (f *Flags) Load(cmd *cobra.Command) (*cluster.Snapshot, error) {
	if len(f.Paths)+len(f.PolicyPaths) == 0 && !f.Live {
		return nil, fmt.Errorf("no input: give -f PATH or --live; see %s --help", cmd.CommandPath())
	}
	config, err := f.restConfig()
	if err := errors.Join(err, CheckNamespace("-n", f.Namespace), CheckStdin(f.Paths, f.PolicyPaths)); err != nil {
		return nil, err
	}
	policies, err := LoadPolicies(cmd, f.PolicyPaths)
	if err != nil {
		return nil, err
	}
	snap, err := input.LoadWithPolicies(cmd.Context(), f.Paths, policies, input.Options{
		Namespace: f.Namespace, Stdin: cmd.InOrStdin(), Cluster: config, RefuseEmpty: true,
	})
	if err != nil {
		return nil, err
	}
	message.Warn(cmd.ErrOrStderr(), snap.Warnings...)
	return snap, nil
}

// Words returns the flags that give another command the same input. Of those for a connection it has
// only --kubeconfig and --context, as the others may hold secrets.
func (f *Flags) Words() []string {
	var words []string
	if f.Live {
		words = append(words, "--live")
	}
	f.connection.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !flag.Hidden {
			words = append(words, "--"+flag.Name, flag.Value.String())
		}
	})
	if f.Namespace != metav1.NamespaceDefault {
		words = append(words, "-n", f.Namespace)
	}
	for _, path := range f.Paths {
		words = append(words, "-f", path)
	}
	for _, path := range f.PolicyPaths {
		words = append(words, "--policy", path)
	}
	return words
}

// restConfig returns nil without --live.
func (f *Flags) restConfig() (config *rest.Config, err error) {
	if !f.Live {
		f.connection.flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s needs --live", flag.Name)
			}
		})
		return nil, err
	}
	if config, err = f.connection.Config(); err != nil {
		return nil, fmt.Errorf("--live: %w", err)
	}
	return config, nil
}
