package compat

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/cli/controllercmd"
	"github.com/role-scheduler/role-scheduler/internal/cli/rolectlcmd"
	"github.com/role-scheduler/role-scheduler/internal/cli/schedulercmd"
	"github.com/role-scheduler/role-scheduler/internal/cli/simulatecmd"
)

var programs = map[string]func() *cobra.Command{
	"role-scheduler":  func() *cobra.Command { return schedulercmd.New() },
	"role-controller": controllercmd.New,
	"simulate":        simulatecmd.New,
	"rolectl":         rolectlcmd.New,
}

func init() {
	// Linking the scheduler puts its --version into the global flags, which Cobra gives to every program.
	pflag.CommandLine = pflag.NewFlagSet("compat", pflag.ContinueOnError)
}

func describeFlags(_ *testing.T, s surface) {
	for _, newProgram := range programs {
		program := newProgram()
		program.InitDefaultVersionFlag()
		program.InitDefaultCompletionCmd()
		describeCommand(s, program)
	}
}

func describeCommand(s surface, cmd *cobra.Command) {
	path := cmd.CommandPath()
	s.add("%s", path)
	describeFlag := func(f *pflag.Flag) {
		name := path + " --" + f.Name
		s.add("%s %s, default %q", name, f.Value.Type(), f.DefValue)
		if f.Shorthand != "" {
			s.add("%s is also -%s", name, f.Shorthand)
		}
		if f.NoOptDefVal != "" {
			s.add("%s alone means %q", name, f.NoOptDefVal)
		}
		if complete, ok := cmd.GetFlagCompletionFunc(f.Name); ok {
			choices, _ := complete(cmd, nil, "")
			for _, choice := range choices {
				s.add("%s takes %s", name, choice)
			}
		}
	}
	cmd.LocalFlags().VisitAll(describeFlag)
	if cmd.Name() == "completion" {
		// What is below it is Cobra's.
		return
	}
	cmd.InheritedFlags().VisitAll(describeFlag)
	for _, child := range cmd.Commands() {
		describeCommand(s, child)
	}
}

// These packages add flags and metrics by being linked, so the command alone does not show them.
func TestSchedulerLinksUpstreamRegistrations(t *testing.T) {
	require.FileExists(t, repoRoot+"/cmd/scheduler/main.go")
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"cmd/scheduler").Output()
	require.NoError(t, err)
	assertKept(t, sets.New(
		"k8s.io/component-base/logs/json/register",
		"k8s.io/component-base/metrics/prometheus/clientgo",
		"k8s.io/component-base/metrics/prometheus/version",
	), sets.New(strings.Fields(string(linked))...))
}
