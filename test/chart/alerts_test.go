package chart

import (
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	_ "github.com/role-scheduler/role-scheduler/internal/controller/metrics" // It registers the metrics.
)

// controllerMetrics returns the description of each metric, by name. Most have no series before a policy exists.
func controllerMetrics(t *testing.T) map[string]string {
	t.Helper()
	registry, ok := runtimemetrics.Registry.(prometheus.Collector)
	require.True(t, ok)
	descriptions := make(chan *prometheus.Desc)
	go func() {
		registry.Describe(descriptions)
		close(descriptions)
	}()
	byName := map[string]string{}
	for description := range descriptions {
		byName[strings.Split(description.String(), `"`)[1]] = description.String()
	}
	return byName
}

// The admission gauge exists only while its duty runs, so test/e2e checks that one.
func TestControllersAlertsUseItsMetrics(t *testing.T) {
	exported := controllerMetrics(t)
	eachHelm(t, func(t *testing.T, h helm) {
		rules := h.render(t, everything, withController, "--show-only=templates/controller-prometheusrule.yaml").text
		used := regexp.MustCompile(`(?m)^ +(?:\w+ by \((.*?)\))?.*?(\w+)\{job="role-scheduler-controller"`).FindAllStringSubmatch(string(rules), -1)
		require.Len(t, used, strings.Count(string(rules), "- alert:"))
		for _, match := range used {
			require.Contains(t, exported, match[2])
			_, labels, _ := strings.Cut(exported[match[2]], "variableLabels:")
			for label := range strings.SplitSeq(match[1], ", ") {
				assert.Contains(t, labels, label, match[2])
			}
		}
	})
}

func TestEveryAlertAndControllerMetricIsDocumented(t *testing.T) {
	manual := string(readChartFile(t, "../../docs/chart.md")) + string(readChartFile(t, "../../docs/operations.md"))
	for name := range controllerMetrics(t) {
		if strings.HasPrefix(name, "role_controller_") {
			assert.True(t, strings.Contains(manual, "`"+name+"`"), name)
		}
	}
	eachHelm(t, func(t *testing.T, h helm) {
		text := h.render(t, everything, withController, "--set=controller.admission.enabled=true").text
		alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(string(text), -1)
		require.NotEmpty(t, alerts)
		for _, alert := range alerts {
			assert.True(t, strings.Contains(manual, "`"+alert[1]+"`"), alert[1])
		}
	})
}
