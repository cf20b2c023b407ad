package chart

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/test/controllermetrics"
)

// The admission gauge exists only while its duty runs, so test/e2e checks that one.
func TestControllersAlertsUseItsMetrics(t *testing.T) {
	exported := controllermetrics.Labels(t)
	eachHelm(t, func(t *testing.T, h helm) {
		rules := h.render(t, everything, withController, "--show-only=templates/controller-prometheusrule.yaml").text
		used := regexp.MustCompile(`(?m)^ +(?:\w+ by \((.*?)\))?.*?(\w+?)(?:_count)?\{job="role-scheduler-controller"`).FindAllStringSubmatch(string(rules), -1)
		require.NotEmpty(t, used)
		require.Len(t, used, strings.Count(string(rules), "{job="))
		for _, match := range used {
			require.Contains(t, exported, match[2])
			assert.Subset(t, exported[match[2]], strings.Fields(strings.ReplaceAll(match[1], ",", "")), match[2])
		}
	})
}

func TestEveryAlertAndControllerMetricIsDocumented(t *testing.T) {
	manual := string(readChartFile(t, "../../docs/reference/chart.md")) + string(readChartFile(t, "../../docs/reference/operations.md"))
	for name := range controllermetrics.Labels(t) {
		if strings.HasPrefix(name, "role_controller_") {
			assert.Contains(t, manual, "`"+name+"`")
		}
	}
	eachHelm(t, func(t *testing.T, h helm) {
		text := h.render(t, everything, withController, "--set=controller.admission.enabled=true").text
		alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(string(text), -1)
		require.NotEmpty(t, alerts)
		for _, alert := range alerts {
			assert.Contains(t, manual, "`"+alert[1]+"`")
		}
	})
}
