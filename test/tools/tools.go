// Package tools finds the third-party programs that some tests run. hack/install-tools.sh installs them.
package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

type tool struct {
	program     string
	versionArgs []string
	version     *regexp.Regexp
}

var known = map[string]tool{
	"helm3":               {"helm", []string{"version", "--short"}, regexp.MustCompile(`^v3\.`)},
	"helm4":               {"helm", []string{"version", "--short"}, regexp.MustCompile(`^v4\.`)},
	"kustomize":           {"kustomize", []string{"version"}, regexp.MustCompile(`^v5\.`)},
	"kubectl":             {"kubectl", []string{"version", "--client"}, regexp.MustCompile(`Client Version: v1\.`)},
	"kubelet":             {"kubelet", []string{"--version"}, regexp.MustCompile(`v1\.34\.`)},
	"jq":                  {"jq", []string{"--version"}, regexp.MustCompile(`^jq-1\.`)},
	"kube-apiserver-1.34": {"kube-apiserver", []string{"--version"}, regexp.MustCompile(`v1\.34\.`)},
}

// Path returns the absolute path of helm3, helm4, kustomize, kubectl, kubelet, jq or kube-apiserver-1.34, from
// .tools/ or PATH. Where the tool is absent it skips the test, or fails it if CI is true.
func Path(t testing.TB, name string) string {
	t.Helper()
	wanted, ok := known[name]
	require.True(t, ok, "no tool is called %q", name)
	_, thisFile, _, _ := runtime.Caller(0)
	installed := filepath.Join(filepath.Dir(thisFile), "..", "..", ".tools", name, "bin", wanted.program)
	for _, candidate := range []string{installed, name, wanted.program} {
		if path, err := exec.LookPath(candidate); err == nil && wanted.isAt(path) {
			return path
		}
	}
	const absent = "%s is neither in .tools/ nor on PATH; hack/install-tools.sh installs it"
	if os.Getenv("CI") == "true" {
		t.Fatalf(absent, name)
	}
	t.Skipf(absent, name)
	return ""
}

func (t tool) isAt(path string) bool {
	output, err := exec.Command(path, t.versionArgs...).Output()
	return err == nil && t.version.Match(output)
}
