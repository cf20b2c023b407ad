// Command role-scheduler is kube-scheduler with the RoleFit plugin.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"
	_ "k8s.io/component-base/metrics/prometheus/clientgo"
	_ "k8s.io/component-base/metrics/prometheus/version"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/role-scheduler/role-scheduler/internal/cli/schedulercmd"
	"github.com/role-scheduler/role-scheduler/pkg/plugins/rolefit"
)

func main() {
	os.Exit(cli.Run(schedulercmd.New(app.WithPlugin(rolefit.Name, rolefit.New))))
}
