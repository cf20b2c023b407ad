package rolefit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
)

// withBinders is the handle of a profile that has these bind plugins.
type withBinders struct {
	fwk.Handle
	profileReader
	names []string
}

func (h withBinders) ListPlugins() *config.Plugins {
	plugins := &config.Plugins{}
	for _, name := range h.names {
		plugins.Bind.Enabled = append(plugins.Bind.Enabled, config.Plugin{Name: name})
	}
	return plugins
}

func TestTakesNoPodFromAnotherBinder(t *testing.T) {
	for _, test := range []struct {
		binders []string
		want    bindOrder
	}{
		{[]string{Name, "DefaultBinder"}, bindOrder{first: true, replacesDefault: true}},
		{[]string{Name}, bindOrder{first: true, replacesDefault: true}},
		{[]string{Name, "Theirs", "DefaultBinder"}, bindOrder{first: true}},
		{[]string{"Theirs", Name, "DefaultBinder"}, bindOrder{replacesDefault: true}},
		{[]string{"DefaultBinder"}, bindOrder{}},
	} {
		assert.Equal(t, test.want, bindOrderOf(withBinders{names: test.binders}), test.binders)
	}
}
