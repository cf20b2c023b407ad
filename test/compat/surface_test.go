// Package compat fails when something that a release offered is withdrawn. Each folder of testdata
// is one release; testdata/README.md tells how to add the next.
package compat

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	module   = "github.com/role-scheduler/role-scheduler/"
	repoRoot = "../.."
)

var record = flag.String("record", "", "write today's surface into the testdata folder of this new release")

// changedDefaults holds the defaults that were changed on purpose, each with the fact that takes its
// place. CHANGELOG.md names every one.
var changedDefaults = map[string]string{
	`role-scheduler --kube-api-qps float32, default "50"`:  `role-scheduler --kube-api-qps float32, default "200"`,
	`role-scheduler --kube-api-burst int32, default "100"`: `role-scheduler --kube-api-burst int32, default "400"`,
	`values.client.qps defaults to 50`:                     `values.client.qps defaults to 200`,
	`values.client.burst defaults to 100`:                  `values.client.burst defaults to 400`,
	`values.emulatedVersion defaults to "cluster"`:         `values.emulatedVersion defaults to "auto"`,
}

// withdrawn matches the facts that were withdrawn on purpose. CHANGELOG.md names every one.
var withdrawn = regexp.MustCompile(`^(explain)?\.nodes\[\d*]\.line `)

// surface is what users can depend on, as one line of text for each fact. A fact names one thing
// only, so that an addition makes a new line and changes no old one.
type surface struct{ facts sets.Set[string] }

func (s surface) add(format string, args ...any) { s.facts.Insert(fmt.Sprintf(format, args...)) }

func TestSurface(t *testing.T) {
	for name, describe := range map[string]func(*testing.T, surface){
		"flags": describeFlags, "json": describeJSON,
		"crd": describeCRD, "chart": describeChart, "metrics": describeMetrics,
	} {
		t.Run(name, func(t *testing.T) {
			today := surface{sets.New[string]()}
			describe(t, today)
			file := filepath.Join("surface", name+".txt")
			if *record != "" {
				create(t, filepath.Join("testdata", *record, file), strings.Join(sets.List(today.facts), "\n")+"\n")
			}
			eachRelease(t, func(t *testing.T, r release) {
				released := sets.New(strings.Split(strings.TrimSpace(r.read(t, file)), "\n")...)
				for before, now := range changedDefaults {
					if released.Has(before) {
						released.Delete(before).Insert(now)
					}
				}
				assertKept(t, released, today.facts)
			})
		})
	}
}

func assertKept(t *testing.T, released, today sets.Set[string]) {
	t.Helper()
	require.NotEmpty(t, released)
	if lost := slices.DeleteFunc(sets.List(released.Difference(today)), withdrawn.MatchString); len(lost) > 0 {
		assert.Fail(t, "released, but now withdrawn or changed", strings.Join(lost, "\n"))
	}
}

// create refuses to replace a file, since what a release offered never changes.
func create(t *testing.T, path, text string) {
	t.Helper()
	require.NoFileExists(t, path)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// release is the folder that holds one release's files.
type release string

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	folders, err := filepath.Glob("testdata/*/surface")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		folder = filepath.Dir(folder)
		t.Run(filepath.Base(folder), func(t *testing.T) { test(t, release(folder)) })
	}
}

func (r release) path(file string) string { return filepath.Join(string(r), file) }

func (r release) read(t *testing.T, file string) string {
	t.Helper()
	return readFile(t, r.path(file))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
