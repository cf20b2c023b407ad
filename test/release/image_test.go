package release

import (
	"debug/elf"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const nonRoot = 65532

type descriptor struct{ Digest string }

func (d descriptor) path(layout string) string {
	return filepath.Join(layout, "blobs", strings.Replace(d.Digest, ":", "/", 1))
}

// manifest has the fields of both an index and an image's manifest.
type manifest struct {
	Manifests, Layers []descriptor
	Config            descriptor
}

type imageConfig struct {
	OS, Architecture, Created string
	Config                    struct {
		User            string
		Entrypoint, Env []string
		Labels          map[string]string
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func readJSON[T manifest | imageConfig](t *testing.T, path string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(readText(t, path)), &value))
	return value
}

func checkImage(t *testing.T, archive string) {
	if runtime.GOOS != "linux" {
		t.Skip("the image is for Linux, and tests build only for the host")
	}
	layout := unpack(t, archive)
	assert.JSONEq(t, `{"imageLayoutVersion": "1.0.0"}`, readText(t, filepath.Join(layout, "oci-layout")))
	image := readJSON[manifest](t, filepath.Join(layout, "index.json"))
	for len(image.Manifests) == 1 {
		image = readJSON[manifest](t, image.Manifests[0].path(layout))
	}
	require.Len(t, image.Layers, 1)

	config := readJSON[imageConfig](t, image.Config.path(layout))
	assert.Equal(t, host, config.OS+"/"+config.Architecture)
	assert.Equal(t, "2000-01-01T00:00:00Z", config.Created)
	assert.Equal(t, "65532:65532", config.Config.User)
	assert.Equal(t, []string{"/usr/local/bin/role-scheduler"}, config.Config.Entrypoint)
	assert.Equal(t, []string{"PATH=/usr/local/bin"}, config.Config.Env)
	assert.Equal(t, version, config.Config.Labels["org.opencontainers.image.version"])

	root := unpack(t, image.Layers[0].path(layout))
	assert.Contains(t, readText(t, root+"/etc/passwd"), "\nnonroot:x:65532:65532:")
	assert.Contains(t, readText(t, root+"/etc/group"), "\nnonroot:x:65532:")
	assert.Contains(t, readText(t, root+"/licenses/LICENSE"), "Apache License")
	tmp, err := os.Stat(root + "/tmp")
	require.NoError(t, err)
	assert.Equal(t, fs.ModeDir|fs.ModeSticky|0o777, tmp.Mode())
	for _, program := range []string{"/usr/local/bin/role-scheduler", "/usr/local/bin/role-controller", "/usr/local/bin/rolectl"} {
		assertStaticAndStripped(t, root+program)
		assert.Contains(t, versionWithoutRoot(t, root, program, config.Config.Env), version+" (Kubernetes v1.")
	}
}

func assertStaticAndStripped(t *testing.T, path string) {
	t.Helper()
	binary, err := elf.Open(path)
	require.NoError(t, err)
	defer binary.Close()
	for _, section := range []string{".interp", ".symtab", ".debug_info"} {
		assert.Nil(t, binary.Section(section), "%s has %s", path, section)
	}
}

// versionWithoutRoot runs a program as the image's user or, where only root could switch, as this one.
func versionWithoutRoot(t *testing.T, root, program string, env []string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), root+program, "--version")
	command.Dir, command.Env = root, env
	if os.Geteuid() == 0 {
		for _, dir := range []string{root, filepath.Dir(root)} {
			require.NoError(t, os.Chmod(dir, 0o755)) //nolint:gosec // The image's user has to reach the program.
		}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nonRoot, Gid: nonRoot}}
	}
	output, err := command.CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}
