package rolectlcmd

import (
	"bytes"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/adopt/advice"
	"github.com/role-scheduler/role-scheduler/internal/cli/inputflags"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func admissionCommand() *cobra.Command {
	var paths, policyPaths []string
	var opts admission.Options
	cmd := &cobra.Command{
		Use:   "admission -f POLICY...",
		Short: "Print admission policies that give new pods their role in the API server",
		Long: `admission prints admission policies, for Kubernetes 1.36 or later. Once you apply them, the API server
gives each new pod its role's node affinity, tolerations and schedulerName, as render does for manifests.

The roles are compiled into the output. Give all of the cluster's RolePolicies at once, and run it again
after each change.`,
		Example: "  kubectl get rolepolicies -o yaml | rolectl admission -f - | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(paths)+len(policyPaths) == 0 {
				return errNoPolicy
			}
			if err := inputflags.CheckStdin(paths, policyPaths); err != nil {
				return err
			}
			policies, err := inputflags.LoadPolicies(cmd, slices.Concat(paths, policyPaths))
			if err != nil {
				return err
			}
			objects, err := admission.Objects(policy.NewSet(policies...), opts)
			if err != nil {
				return err
			}
			if opts.KeepScheduler {
				message.Warn(cmd.ErrOrStderr(), advice.LostWithoutScheduler(policy.NewSet(policies...))...)
			}
			text, err := manifests(objects)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "read RolePolicies from `PATH`: a file, folder, archive, or - for standard input; can be repeated")
	cmd.Flags().StringArrayVar(&policyPaths, "policy", nil, "the same as -f `PATH`")
	cmd.Flags().BoolVar(&opts.KeepScheduler, "keep-scheduler", false, keepSchedulerHelp)
	cmd.Flags().BoolVar(&opts.Enforce, "enforce", false, "refuse a pod that could get onto another role's dedicated nodes; without this flag it only gets a warning")
	cmd.Flags().BoolVar(&opts.ServerSide, "server-side", false, "allow objects over 255 KiB, which need kubectl apply --server-side")
	return cmd
}

func manifests(objects []runtime.Object) ([]byte, error) {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		documents[i], err = yaml.Marshal(fields)
		if err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
