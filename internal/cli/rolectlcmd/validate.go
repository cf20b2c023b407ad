package rolectlcmd

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/advice"
	"github.com/role-scheduler/role-scheduler/internal/cli/exit"
	"github.com/role-scheduler/role-scheduler/internal/cli/inputflags"
	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// validationReport is what validate -o json prints.
type validationReport struct {
	metav1.TypeMeta `json:",inline"`

	// Passed is set where the exit status is 0.
	Passed bool `json:"passed"`
	// Policies names the policies, unless there are errors.
	Policies []string `json:"policies"`
	Errors   []string `json:"errors"`
	// Warnings are about the policies. Those about how the input was read go to standard error only.
	Warnings []string `json:"warnings"`
	// Unchecked says what the input gives too little to check.
	Unchecked []string `json:"unchecked"`
}

func validateCommand() *cobra.Command {
	var input inputflags.Flags
	var output string
	var strict bool
	cmd := &cobra.Command{
		Use:   "validate -f POLICY [-f SNAPSHOT | --live]",
		Short: "Check policies for errors, and for roles that cannot work in a cluster",
		Long: `validate reports every error in the policies, by file, line and field. Given a cluster too, it warns of
roles that cannot work there, such as one with a misspelt pool or workload.

Exit status: 0 valid, 1 if --strict finds a warning, 2 an invalid policy, bad input or usage.`,
		Example: "  rolectl validate -f policy.yaml --live --strict",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := exit.OneOf("-o", []string{"table", "json"}, output); err != nil {
				return err
			}
			report, err := validate(cmd, &input)
			message.Warn(cmd.ErrOrStderr(), report.Warnings...)
			if err != nil {
				report.Errors = strings.Split(err.Error(), "\n")
			} else if strict && len(report.Warnings) > 0 {
				err = exit.FindingsError("--strict: the policies have " + message.Plural(len(report.Warnings), "warning"))
			}
			report.Passed = err == nil
			if output == "json" {
				return errors.Join(err, writeJSON(cmd.OutOrStdout(), report))
			}
			return errors.Join(err, report.writeTable(cmd.OutOrStdout(), strict))
		},
	}
	input.AddTo(cmd.Flags())
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 if there is any warning about the policies")
	cmd.Flags().StringVarP(&output, "output", "o", "table", "output `FORMAT`: table, json")
	return cmd
}

// validate returns a report even beside an error.
func validate(cmd *cobra.Command, input *inputflags.Flags) (*validationReport, error) {
	report := &validationReport{
		TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "ValidationReport"},
		Policies: []string{}, Errors: []string{}, Warnings: []string{}, Unchecked: []string{},
	}
	snap, err := input.Load(cmd)
	if err != nil {
		return report, err
	}
	if len(snap.Policies) == 0 {
		return report, errNoPolicy
	}
	for _, p := range snap.Policies {
		report.Policies = append(report.Policies, p.Name)
	}
	report.Warnings = append(report.Warnings, advice.Warnings(snap)...)
	if len(snap.Nodes) == 0 {
		report.Unchecked = append(report.Unchecked, "node labels and taints, because the input holds no nodes; add --live or -f SNAPSHOT")
	}
	if len(snap.Pods)+len(snap.Workloads) == 0 {
		report.Unchecked = append(report.Unchecked, "workload names, because the input holds no pods or workloads; add --live or -f SNAPSHOT")
	}
	return report, nil
}

// writeTable tells a strict check what it could not check, so that a pass is not taken for more than it is.
func (r *validationReport) writeTable(w io.Writer, strict bool) error {
	var page message.Page
	for _, name := range r.Policies {
		page.Line("RolePolicy %s is valid", name)
	}
	if strict {
		for _, part := range r.Unchecked {
			page.Line("not checked: %s", part)
		}
	}
	_, err := page.WriteTo(w)
	return err
}
