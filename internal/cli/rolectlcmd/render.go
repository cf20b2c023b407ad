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
	paths, policies []string
	namespace       string
	keepScheduler   bool
}

func renderCommand() *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "render --policy POLICY [-f MANIFESTS] [-n NAMESPACE]",
		Short: "Print manifests with each workload's role written into its pod template",
		Long: `render prints manifests with each workload's role written into its pod template: node affinity,
tolerations and schedulerName. It replaces what an earlier render added, and keeps all other text.
On an error it prints no manifests.

-f takes manifests, RolePolicies, or both. If it gives no manifests, they come from standard input.
render also runs as a Helm post-renderer and as a kustomize function.`,
		Example: `  helm template app ./chart | rolectl render --policy policy.yaml -n app | kubectl apply -n app -f -
  rolectl render -f policy.yaml -f manifests/`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("render takes no argument %q: give manifests with -f or on standard input, and repeat -f or --policy for each file", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.Flags().StringArrayVar(&flags.policies, "policy", nil, "read RolePolicies from `PATH`: a file, folder or archive; can be repeated")
	cmd.Flags().StringArrayVarP(&flags.paths, "filename", "f", nil, "read manifests and RolePolicies from `PATH`: a file, folder, or - for standard input; can be repeated")
	cmd.Flags().StringVarP(&flags.namespace, "namespace", "n", "", "the `NAMESPACE` of workloads that name none (default $HELM_NAMESPACE)")
	cmd.Flags().BoolVar(&flags.keepScheduler, "keep-scheduler", false, keepSchedulerHelp)
	return cmd
}

func (f renderFlags) run(cmd *cobra.Command) error {
	in, err := readRenderPaths(cmd, f.paths)
	if err != nil {
		return err
	}
	if len(in.manifests) > 0 {
		return f.render(cmd, in, &render.Function{})
	}
	if in.usedStdin {
		return errors.New("the input holds no manifests to render; give them with another -f")
	}
	hasPolicy := len(f.policies)+len(in.policies) > 0
	if !hasPolicy && isDevice(cmd.InOrStdin()) {
		// No ResourceList will come from a terminal to give one.
		return errNoPolicy
	}
	manifests, function, err := readManifests(cmd.Context(), cmd.InOrStdin())
	if err != nil {
		return err
	}
	stdin := manifestFile{files.DisplayName(files.StdinPath), manifests}
	if !hasPolicy && function == nil {
		in.policies, _, err = render.PoliciesIn(stdin.name, stdin.text)
		if err != nil {
			return err
		}
	}
	in.manifests, in.usedStdin = []manifestFile{stdin}, true
	return f.render(cmd, in, cmp.Or(function, &render.Function{}))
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
	in := renderInput{manifests: []manifestFile{{files.DisplayName(files.StdinPath), manifests}}, usedStdin: true}
	return renderFlags{}.render(cmd, in, function)
}

func (f renderFlags) render(cmd *cobra.Command, in renderInput, function *render.Function) error {
	policies, err := f.loadPolicies(cmd, in, function)
	if err != nil {
		return err
	}
	namespace, err := f.defaultNamespace(function)
	if err != nil {
		return err
	}
	options := render.Options{Policies: policy.NewSet(policies...), Namespace: namespace, KeepScheduler: f.keepScheduler || function.KeepScheduler}
	var texts []string
	for _, file := range in.manifests {
		result, err := render.Stream(cmd.Context(), file.text, options)
		if err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
		for _, warning := range result.Warnings {
			if len(in.manifests) > 1 {
				warning = file.name + ": " + warning
			}
			message.Warn(cmd.ErrOrStderr(), warning)
		}
		texts = append(texts, result.Text)
	}
	if options.KeepScheduler {
		message.Warn(cmd.ErrOrStderr(), advice.LostWithoutScheduler(options.Policies)...)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), joinDocuments(texts))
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

// loadPolicies adds those of --policy or the functionConfig to the ones that were found among the manifests.
func (f renderFlags) loadPolicies(cmd *cobra.Command, in renderInput, function *render.Function) ([]*v1alpha1.RolePolicy, error) {
	paths, found := f.policies, in.policies
	switch {
	case len(paths)+len(found) > 0 && (function.Policy != nil || function.PolicyPath != ""):
		return nil, errors.New("both a flag and the functionConfig give a policy: keep one")
	case function.Policy != nil:
		return []*v1alpha1.RolePolicy{function.Policy}, nil
	case function.PolicyPath != "":
		paths = []string{function.PolicyPath}
	}
	switch {
	case len(paths)+len(found) == 0:
		return nil, errNoPolicy
	case slices.Contains(paths, files.StdinPath) && in.usedStdin:
		return nil, errors.New("the policy cannot come from standard input, which holds the manifests")
	}
	given, err := inputflags.LoadPolicies(cmd, paths)
	return lastOfEachName(slices.Concat(found, given)), err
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
