package rolectlcmd

import (
	"bytes"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/internal/adopt/admission"
	"github.com/role-scheduler/role-scheduler/internal/adopt/advice"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy"
)

func admissionCommand() *cobra.Command {
	var paths []string
	var opts admission.Options
	cmd := &cobra.Command{
		Use:     "admission --policy PATH...",
		Short:   "Print admission policies that do what render does, inside the API server",
		Example: "  rolectl admission --policy policy.yaml | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			policies, err := loadPolicies(cmd, paths)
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
	cmd.Flags().StringArrayVar(&paths, "policy", nil, "file or folder of RolePolicies, or -; give all of the cluster's at once")
	cmd.Flags().BoolVar(&opts.KeepScheduler, "keep-scheduler", false, "leave schedulerName as it is")
	cmd.Flags().BoolVar(&opts.Enforce, "enforce", false, "refuse the pods that would get onto dedicated nodes, instead of warning")
	cmd.Flags().BoolVar(&opts.ServerSide, "server-side", false, "allow output so large that only kubectl apply --server-side takes it")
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
