package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func put(name, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(text), 0o600))
}

// standIn enters a small repository, whose programs are text files that say what they were built for.
func standIn(t *testing.T) release {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"LICENSE": "licence", "README.md": "readme", "examples/gitpod/pods.txt": "pods",
		"examples/gitpod/.pods.txt.swp": "", "examples/gitpod/pods.txt~": "",
		"manifests/chart/Chart.yaml":        "{name: role-scheduler, version: 0.1.0}",
		"manifests/helm-plugin/plugin.yaml": "{name: rolectl, version: 0.2.0}",
	} {
		require.NoError(t, put(name, text))
	}
	return release{
		version: "v1.2.3", binDir: "bin", distDir: "dist", out: io.Discard,
		platforms: []platform{{"linux", "amd64"}, {"linux", "arm64"}},
		compile: func(_ context.Context, pkg string, target platform, output string) error {
			return put(output, fmt.Sprint(pkg, " ", target))
		},
	}
}

// untar returns the text of each member.
func untar(t *testing.T, from io.Reader) map[string]string {
	t.Helper()
	members, archive := map[string]string{}, tar.NewReader(from)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		require.NoError(t, err)
		assert.Equal(t, timestamp, header.ModTime.UTC(), header.Name)
		text, err := io.ReadAll(archive)
		require.NoError(t, err)
		members[header.Name] = string(text)
	}
}

func unpack(t *testing.T, name string) map[string]string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("dist", name))
	require.NoError(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(data))
	require.NoError(t, err)
	return untar(t, plain)
}

func distContents(t *testing.T) map[string]string {
	t.Helper()
	files, err := os.ReadDir("dist")
	require.NoError(t, err)
	contents := map[string]string{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join("dist", file.Name()))
		require.NoError(t, err)
		contents[file.Name()] = string(data)
	}
	return contents
}

func TestEachPlatformGetsItsOwnPrograms(t *testing.T) {
	r := standIn(t)
	r.platforms = []platform{{"linux", "amd64"}, {"darwin", "arm64"}}
	require.NoError(t, r.writeDist(t.Context()))
	for _, target := range r.platforms {
		dir := "role-scheduler_v1.2.3_" + target.os + "_" + target.arch
		assert.Equal(t, map[string]string{
			dir + "/LICENSE": "licence", dir + "/README.md": "readme", dir + "/examples/gitpod/pods.txt": "pods",
			dir + "/role-scheduler":  "./cmd/scheduler " + target.String(),
			dir + "/role-controller": "./cmd/controller " + target.String(),
			dir + "/simulate":        "./cmd/simulate " + target.String(),
			dir + "/rolectl":         "./cmd/rolectl " + target.String(),
		}, unpack(t, dir+".tar.gz"))
	}

	require.NoError(t, put("manifests/install.yaml", "objects"))
	require.NoError(t, r.writeDist(t.Context()))
	const dir = "role-scheduler_v1.2.3_linux_amd64"
	assert.Equal(t, "objects", unpack(t, dir+".tar.gz")[dir+"/manifests/install.yaml"])
}

func TestChartTakesOnlyASemanticVersion(t *testing.T) {
	for version, want := range map[string]struct{ app, chart string }{
		"v1.2.3":        {"v1.2.3", "1.2.3"},
		"1.2.3-4-gabc":  {"1.2.3-4-gabc", "1.2.3-4-gabc"},
		"e673acb-dirty": {"e673acb-dirty", "0.1.0"},
		"1234567":       {`"1234567"`, "0.1.0"},
	} {
		r := standIn(t)
		r.version = version
		require.NoError(t, r.writeDist(t.Context()))
		assert.Equal(t, map[string]string{
			"role-scheduler/Chart.yaml": "appVersion: " + want.app + "\nname: role-scheduler\nversion: " + want.chart + "\n",
		}, unpack(t, "role-scheduler-"+want.chart+".tgz"))
	}
}

func TestDistHoldsOneVersionAndKeepsOtherFiles(t *testing.T) {
	r := standIn(t)
	requireFiles := func(want ...string) {
		t.Helper()
		contents := distContents(t)
		require.ElementsMatch(t, append(want, "SHA256SUMS", "notes.txt"), slices.Collect(maps.Keys(contents)))
		require.Equal(t, len(want), strings.Count(contents["SHA256SUMS"], "\n"))
		for _, name := range want {
			require.Contains(t, contents["SHA256SUMS"], "  "+name+"\n")
		}
	}
	require.NoError(t, put("dist/notes.txt", "mine"))
	require.NoError(t, put("dist/.role-scheduler-partial/rolectl-0.0.1.tgz", "from a killed run"))
	require.NoError(t, r.writeDist(t.Context()))
	require.NoError(t, r.writeImage(t.Context()))
	r.platforms = r.platforms[:1]
	require.NoError(t, r.writeDist(t.Context()))
	requireFiles("role-scheduler_v1.2.3_linux_amd64.tar.gz", "role-scheduler_v1.2.3_image.tar", "role-scheduler-1.2.3.tgz", "rolectl-1.2.3.tgz")

	r.version = "v2.0.0"
	require.NoError(t, r.writeImage(t.Context()))
	requireFiles("role-scheduler_v2.0.0_image.tar")
}

func TestFailedOrInterruptedRunChangesNothing(t *testing.T) {
	r := standIn(t)
	require.NoError(t, r.writeDist(t.Context()))
	before, works := distContents(t), r.compile
	r.version = "v2.0.0"

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, r.writeDist(interrupted), context.Canceled)
	r.compile = func(ctx context.Context, pkg string, target platform, output string) error {
		if target.arch == "arm64" {
			return errors.New("no space")
		}
		return works(ctx, pkg, target, output)
	}
	require.EqualError(t, r.writeDist(t.Context()), "building role-scheduler for linux/arm64: no space")
	require.EqualError(t, r.writeImage(t.Context()), "building role-scheduler for linux/arm64: no space")
	require.NoError(t, put("manifests/chart/Chart.yaml", ""))
	require.ErrorContains(t, r.writeDist(t.Context()), "manifests/chart/Chart.yaml: want the name role-scheduler")
	assert.Equal(t, before, distContents(t))
}

func TestEqualInputsGiveEqualBytes(t *testing.T) {
	build := func(modified time.Time) map[string]string {
		r := standIn(t)
		require.NoError(t, os.Chtimes("LICENSE", modified, modified))
		require.NoError(t, errors.Join(r.writeDist(t.Context()), r.writeImage(t.Context())))
		return distContents(t)
	}
	assert.Equal(t, build(time.Unix(1e9, 0)), build(time.Unix(2e9, 0)))
}

func TestBadSettingsAreRefusedBeforeAnyBuild(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"-platforms=linux/amd64,linux/amd46 dist":    `"linux/amd46" is not a platform`,
		"-platforms= dist":                           "the list of platforms is empty",
		"-platforms=linux/amd64,darwin/arm64 image":  "IMAGE_PLATFORMS has darwin/arm64",
		"-platforms=linux/amd64 -version=../up dist": `VERSION "../up" cannot be an image tag`,
		"-platforms=linux/amd64 -dist= dist":         "must each name a folder",
		"-platforms=linux/amd64 push":                `IMAGE is "", want registry/name:tag`,
		"-platforms=linux/amd64 publish":             "usage:",
	} {
		assert.ErrorContains(t, run(t.Context(), strings.Fields(args)), want, args)
	}
}
