package simulatecmd

import (
	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	"github.com/role-scheduler/role-scheduler/internal/report"
	"github.com/role-scheduler/role-scheduler/internal/sim/export"
)

func exportCommand(f *flags) *cobra.Command {
	cmd := &cobra.Command{Use: "export", Short: "Print the simulated cluster as a snapshot for kube-scheduler-simulator", Args: cobra.NoArgs}
	return question[export.Snapshot]{
		ask:     export.Cluster,
		inputOf: func(r *export.Snapshot) report.Input { return r.Input },
		formats: formats[export.Snapshot]{"yaml": output.YAML[export.Snapshot]},
	}.command(cmd, f)
}
