package files

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	kustomize "sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

const kustomizeAdvice = "build it yourself, and pipe it in: kubectl kustomize FOLDER | simulate ... -"

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// visitKustomizations builds the folders, and visits those that are no base of another.
func (w *Walker) visitKustomizations(ctx context.Context, folders []string) error {
	built, failures, bases := map[string][]byte{}, map[string]error{}, sets.New[string]()
	for _, folder := range folders {
		if err := ctx.Err(); err != nil {
			return err
		}
		disk := &localOnly{FileSystem: filesys.MakeFsOnDisk()}
		built[folder], failures[folder] = disk.build(folder)
		if failures[folder] == nil {
			bases.Insert(disk.folders[min(1, len(disk.folders)):]...)
		}
	}
	for _, folder := range folders {
		if bases.Has(resolved(folder)) {
			continue
		}
		if err := failures[folder]; err != nil {
			return fmt.Errorf("%s: %s", message.Escape(folder), message.Escape(strings.Join(strings.Fields(err.Error()), " ")))
		}
		// A folder that cannot be read holds nothing that was meant.
		_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
			if inner := filepath.Dir(path); isKustomization(path) && inner != filepath.Clean(folder) && !bases.Has(resolved(inner)) {
				w.NotBuilt = append(w.NotBuilt, "Kustomization "+message.Escape(inner))
			}
			return nil
		})
		if err := w.visitText(ctx, entry{name: folder + " (as kustomize builds it)", named: true}, bytes.NewReader(built[folder])); err != nil {
			return err
		}
	}
	return nil
}

// resolved returns the path as kustomize has it, or "" if there is no such folder.
func resolved(folder string) string {
	path, _, _ := filesys.MakeFsOnDisk().CleanedAbs(folder)
	return string(path)
}

// localOnly is the disk as kustomize sees it. Kustomize has no switch against the network, so
// this withholds any file that would send it there.
type localOnly struct {
	filesys.FileSystem
	// folders holds those whose kustomization was read, in order.
	folders []string
	refusal error
}

// build runs no plugin and no program, as kustomize's defaults allow none.
func (d *localOnly) build(folder string) ([]byte, error) {
	// Kustomize would take a relative path such as github.com/a/b for a repository.
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	objects, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(d, absolute)
	switch {
	case d.refusal != nil:
		return nil, fmt.Errorf("%w; %s", d.refusal, kustomizeAdvice)
	case err != nil && aboutPlugins.MatchString(err.Error()):
		return nil, fmt.Errorf("%w; no plugin is run here, so %s", err, kustomizeAdvice)
	case err != nil:
		return nil, err
	}
	return objects.AsYaml()
}

var (
	notLocal      = regexp.MustCompile(`(?i)^(\S+=)?(git::|[a-z+]+://|github\.com[:/]|[a-z][\w.-]*@)`)
	builtinConfig = regexp.MustCompile(`apiVersion\W+builtin`)
	aboutPlugins  = regexp.MustCompile(`external plugins|plugin root|loading \w+ plugins`)
	// webFile is an address that is the value of a path, or an item of a list.
	webFile = regexp.MustCompile(`(?i)(?:(?:path|env)\W*:[\s>|+-]*|[-\[,]\s*)["']?(?:\S+=)?(https?://[^\s"']*)`)
)

func (d *localOnly) ReadFile(path string) ([]byte, error) {
	text, err := d.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	address := ""
	var k kustomize.Kustomization
	if isKustomization(path) && k.Unmarshal(text) == nil {
		d.folders = append(d.folders, filepath.Dir(path))
		if len(k.HelmCharts)+len(k.HelmChartInflationGenerator) > 0 { //nolint:staticcheck,nolintlint // Kustomize still obeys it. Not every run of the linter sees the deprecation.
			d.refusal = fmt.Errorf("%s needs Helm", path)
		}
		if i := slices.IndexFunc(referencesOf(&k), notLocal.MatchString); i >= 0 {
			address = referencesOf(&k)[i]
		}
	}
	// The configuration of a built-in transformer, in a file or inline, may name files too.
	if found := webFile.FindSubmatch(text); address == "" && found != nil && builtinConfig.Match(text) {
		address = string(found[1])
	}
	if address != "" {
		d.refusal = fmt.Errorf("%s needs the network, for %s", path, withoutCredentials.ReplaceAllString(address, "//"))
	}
	if d.refusal != nil {
		return nil, d.refusal
	}
	return text, nil
}

var withoutCredentials = regexp.MustCompile(`//[^/]*@`)

// referencesOf returns all that a kustomization would load.
//
//nolint:staticcheck // Kustomize still obeys the deprecated fields.
func referencesOf(k *kustomize.Kustomization) []string {
	references := slices.Concat(k.Resources, k.Bases, k.Components, k.Crds, k.Configurations, k.Generators, k.Transformers, k.Validators, []string{k.OpenAPI["path"]})
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		references = append(references, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge {
		references = append(references, string(patch))
	}
	for _, replacement := range k.Replacements {
		references = append(references, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		references = slices.Concat(references, generator.FileSources, generator.EnvSources, []string{generator.EnvSource})
	}
	for _, generator := range k.SecretGenerator {
		references = slices.Concat(references, generator.FileSources, generator.EnvSources, []string{generator.EnvSource})
	}
	return references
}
