package schedulercmd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
)

func TestEmulationFor(t *testing.T) {
	for name, test := range map[string]struct {
		server    apiversion.Info
		given     []string
		want, err string
	}{
		"same":             {server: apiversion.Info{GitVersion: "v1.37.0"}},
		"newer":            {server: apiversion.Info{GitVersion: "v1.38.1"}},
		"older":            {server: apiversion.Info{GitVersion: "v1.34.3-eks-1"}, want: "1.34"},
		"emulating":        {server: apiversion.Info{GitVersion: "v1.37.2+k3s1", EmulationMajor: "1", EmulationMinor: "35"}, want: "1.35"},
		"given":            {server: apiversion.Info{GitVersion: "v1.36.0-gke.1"}, given: []string{"1.35"}},
		"given too new":    {server: apiversion.Info{GitVersion: "v1.34.3"}, given: []string{"kube=1.36"}, err: "give --emulated-version=1.34"},
		"too old":          {server: apiversion.Info{GitVersion: "v1.33.9"}, err: "--emulated-version goes no lower than 1.34"},
		"not even version": {server: apiversion.Info{GitVersion: "dev"}, err: "--emulated-version"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := emulationFor(version.MustParse("1.37.2"), &test.server, test.given)
			if test.err != "" {
				require.ErrorContains(t, err, test.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		})
	}
}
