// Package controllermetrics tells tests which metrics role-controller has.
package controllermetrics

import (
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	_ "github.com/role-scheduler/role-scheduler/internal/controller/metrics" // It registers the metrics.
)

// A description has no getters.
var nameAndLabels = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}$`)

// Labels returns each registered metric's labels, by the metric's name.
func Labels(t *testing.T) map[string][]string {
	t.Helper()
	registry, ok := runtimemetrics.Registry.(prometheus.Collector)
	require.True(t, ok)
	descriptions := make(chan *prometheus.Desc)
	go func() {
		registry.Describe(descriptions)
		close(descriptions)
	}()
	labels := map[string][]string{}
	for description := range descriptions {
		match := nameAndLabels.FindStringSubmatch(description.String())
		require.NotNil(t, match, description)
		labels[match[1]] = strings.FieldsFunc(match[2], func(r rune) bool { return r == ',' })
	}
	require.Contains(t, labels, "role_controller_faults")
	return labels
}
