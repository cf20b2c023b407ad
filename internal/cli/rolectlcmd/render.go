package rolectlcmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/adopt/advice"
	"github.com/role-scheduler/role-scheduler/internal/adopt/render"
	"github.com/role-scheduler/role-scheduler/internal/cli/inputflags"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// functionPatience is how long a bare rolectl waits for a ResourceList to start. A caller that
// leaves standard input open and silent wants the help.
const functionPatience = 2 * time.Second

type renderFlags struct {
	policies      []string
	namespace     string
	keepScheduler bool
}

func renderCommand() *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "render --policy PATH [-n NAMESPACE]",
		Short: "Write roles into the manifests on standard input",
		Long: `render reads manifests on standard input, and writes them with each pod template's role:
its node affinity, its tolerations and schedulerName. It replaces what an earlier
render added, keeps all other text, and writes nothing on an error.

It also runs as a Helm post-renderer and as a kustomize function.`,
		Example: `  helm template app ./chart | rolectl render --policy policy.yaml -n app | kubectl apply -n app -f -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("render takes no argument %q: give manifests on standard input, and each policy its own --policy", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.Flags().StringArrayVar(&flags.policies, "policy", nil, "a file, folder or archive with RolePolicies; repeats")
	cmd.Flags().StringVarP(&flags.namespace, "namespace", "n", "", "the namespace of workloads that name none (default $HELM_NAMESPACE)")
	cmd.Flags().BoolVar(&flags.keepScheduler, "keep-scheduler", false, "leave schedulerName as it is")
	return cmd
}

func (f renderFlags) run(cmd *cobra.Command) error {
	if len(f.policies) == 0 && isDevice(cmd.InOrStdin()) {
		// No ResourceList will come from a terminal to give one.
		return errors.New("no policy: give --policy PATH")
	}
	manifests, function, err := readManifests(cmd.Context(), cmd.InOrStdin())
	if err != nil {
		return err
	}
	return f.render(cmd, manifests, cmp.Or(function, &render.Function{}))
}

// runBare is rolectl with no arguments, which is how kustomize may start a function.
func runBare(cmd *cobra.Command, _ []string) error {
	stdin := bufio.NewReader(cmd.InOrStdin())
	if isDevice(cmd.InOrStdin()) || !startsSoon(cmd.Context(), stdin) {
		return cmd.Help()
	}
	manifests, function, err := readManifests(cmd.Context(), stdin)
	if err != nil {
		return err
	}
	if function == nil {
		return cmd.Help()
	}
	return renderFlags{}.render(cmd, manifests, function)
}

func (f renderFlags) render(cmd *cobra.Command, manifests string, function *render.Function) error {
	policies, err := f.loadPolicies(cmd, function)
	if err != nil {
		return err
	}
	namespace, err := f.defaultNamespace(function)
	if err != nil {
		return err
	}
	result, err := render.Stream(cmd.Context(), manifests, render.Options{
		Policies: policy.NewSet(policies...), Namespace: namespace, KeepScheduler: f.keepScheduler || function.KeepScheduler,
	})
	if err != nil {
		return fmt.Errorf("standard input: %w", err)
	}
	message.Warn(cmd.ErrOrStderr(), result.Warnings...)
	if f.keepScheduler || function.KeepScheduler {
		message.Warn(cmd.ErrOrStderr(), advice.LostWithoutScheduler(policy.NewSet(policies...))...)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), result.Text)
	return err
}

// defaultNamespace returns the namespace of workloads that name none, if any is given.
func (f renderFlags) defaultNamespace(function *render.Function) (string, error) {
	for _, given := range []struct{ from, namespace string }{
		{"-n", f.namespace}, {"the functionConfig's namespace", function.Namespace}, {"HELM_NAMESPACE", os.Getenv("HELM_NAMESPACE")},
	} {
		if given.namespace != "" {
			return given.namespace, inputflags.CheckNamespace(given.from, given.namespace)
		}
	}
	return "", nil
}

func (f renderFlags) loadPolicies(cmd *cobra.Command, function *render.Function) ([]*v1alpha1.RolePolicy, error) {
	paths := f.policies
	switch {
	case len(paths) > 0 && (function.Policy != nil || function.PolicyPath != ""):
		return nil, errors.New("both --policy and the functionConfig give a policy: keep one")
	case function.Policy != nil:
		return []*v1alpha1.RolePolicy{function.Policy}, nil
	case function.PolicyPath != "":
		paths = []string{function.PolicyPath}
	}
	if slices.Contains(paths, files.StdinPath) {
		return nil, errors.New("the policy cannot come from standard input, which holds the manifests")
	}
	return loadPolicies(cmd, paths)
}

// readManifests also returns the functionConfig, if the manifests are a ResourceList.
func readManifests(ctx context.Context, stdin io.Reader) (manifests string, function *render.Function, err error) {
	data, err := files.UntilDone(ctx, func() ([]byte, error) { return files.ReadAll(stdin, render.MaxInputBytes) })
	if err == nil {
		manifests = string(data)
		function, err = render.FunctionOf(manifests)
	}
	if err != nil {
		return "", nil, fmt.Errorf("standard input: %w", err)
	}
	return manifests, function, nil
}

func startsSoon(ctx context.Context, stdin *bufio.Reader) bool {
	ctx, cancel := context.WithTimeout(ctx, functionPatience)
	defer cancel()
	_, err := files.UntilDone(ctx, func() ([]byte, error) { return stdin.Peek(1) })
	return err == nil
}

func isDevice(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
