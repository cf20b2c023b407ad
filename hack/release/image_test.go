package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var account = authn.Basic{Username: "releaser", Password: "for-this-test"}

// startRegistry returns a tag in a registry on loopback that admits only account, and stores
// password as the user's own for it.
func startRegistry(t *testing.T, password string) string {
	t.Helper()
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, given, _ := request.BasicAuth(); user != account.Username || given != account.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	host, config := server.Listener.Addr().String(), t.TempDir()
	require.NoError(t, put(filepath.Join(config, "config.json"),
		fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, host, account.Username, password)))
	t.Setenv("DOCKER_CONFIG", config)
	return host + "/team/role-scheduler:one"
}

func pull(t *testing.T, image string) v1.ImageIndex {
	t.Helper()
	tag, err := name.NewTag(image)
	require.NoError(t, err)
	index, err := remote.Index(tag, remote.WithAuth(&account))
	require.NoError(t, err)
	require.NoError(t, validate.Index(index))
	return index
}

func TestArchiveAndRegistryGetTheSameImages(t *testing.T) {
	r := standIn(t)
	r.image = startRegistry(t, account.Password)
	require.NoError(t, r.writeImage(t.Context()))
	require.NoError(t, r.pushImage(t.Context()))
	for member, text := range untar(t, strings.NewReader(distContents(t)["role-scheduler_v1.2.3_image.tar"])) {
		require.NoError(t, put(filepath.Join("layout", member), text))
	}
	archived, err := layout.ImageIndexFromPath("layout")
	require.NoError(t, err)
	require.NoError(t, validate.Index(archived))
	pushed := pull(t, r.image)
	digest, err := pushed.Digest()
	require.NoError(t, err)
	_, err = archived.ImageIndex(digest)
	require.NoError(t, err)

	manifest, err := pushed.IndexManifest()
	require.NoError(t, err)
	assert.Equal(t, types.OCIImageIndex, manifest.MediaType)
	require.Len(t, manifest.Manifests, len(r.platforms))
	for i, descriptor := range manifest.Manifests {
		want := r.platforms[i].String()
		assert.Equal(t, types.OCIManifestSchema1, descriptor.MediaType)
		assert.Equal(t, want, descriptor.Platform.String())
		image, err := pushed.Image(descriptor.Digest)
		require.NoError(t, err)
		config, err := image.ConfigFile()
		require.NoError(t, err)
		assert.Equal(t, want, config.Platform().String())
		files := untar(t, mutate.Extract(image))
		assert.Equal(t, "./cmd/scheduler "+want, files["usr/local/bin/role-scheduler"])
		assert.Equal(t, "./cmd/controller "+want, files["usr/local/bin/role-controller"])
		assert.Equal(t, "./cmd/rolectl "+want, files["usr/local/bin/rolectl"])
	}
}

func TestPushReportsARefusal(t *testing.T) {
	r := standIn(t)
	r.image = startRegistry(t, "mistyped")
	err := r.pushImage(t.Context())
	require.ErrorContains(t, err, "pushing "+r.image)
	assert.ErrorContains(t, err, "401")
}

func TestMakePush(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image is for Linux, and tests build only for the host")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	standIn(t)
	for _, shared := range []string{"Makefile", "hack"} {
		require.NoError(t, os.Symlink(filepath.Join(root, shared), shared))
	}
	require.NoError(t, put("go.mod", "module standin\n"))
	for _, p := range []program{scheduler, controller, rolectl} {
		require.NoError(t, put(p.pkg+"/main.go", "package main\nfunc main() {}\n"))
	}
	image := startRegistry(t, account.Password)
	output, err := exec.CommandContext(t.Context(), "make", "push", "IMAGE="+image, "IMAGE_PLATFORMS=linux/"+runtime.GOARCH).CombinedOutput()
	require.NoError(t, err, string(output))
	digest, err := pull(t, image).Digest()
	require.NoError(t, err)
	assert.Contains(t, string(output), "pushed "+image+"@"+digest.String())
}
