package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	"sigs.k8s.io/yaml"
)

func (r release) writeDist(ctx context.Context) error {
	return r.publish(ctx, distFiles, func(stage string) error {
		// The Helm packages go first, so that an error in them shows before the slow builds.
		chart := helmPackage{name: project, source: "manifests/chart", metadata: "Chart.yaml", appVersion: r.version}
		plugin := helmPackage{name: rolectl.name, source: "manifests/helm-plugin", metadata: "plugin.yaml"}
		if err := errors.Join(chart.write(stage, r.version), plugin.write(stage, r.version)); err != nil {
			return err
		}
		for _, target := range r.platforms {
			if err := r.writePrograms(ctx, stage, target); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r release) writePrograms(ctx context.Context, stage string, target platform) error {
	dir := fmt.Sprintf("%s_%s_%s_%s", project, r.version, target.os, target.arch)
	entries, err := tree("examples/gitpod", dir+"/examples/gitpod")
	if err != nil {
		return err
	}
	manifests, err := fs.Glob(os.DirFS("."), "manifests/install*.yaml")
	if err != nil {
		return err
	}
	for _, name := range append([]string{"LICENSE", "README.md"}, manifests...) {
		if _, err := os.Stat(name); err != nil {
			return err
		}
		entries = append(entries, entry{name: path.Join(dir, name), mode: readable, source: name})
	}
	programs, err := r.build(ctx, target, dir, scheduler, controller, simulate, rolectl)
	if err != nil {
		return err
	}
	return writeArchive(filepath.Join(stage, dir+".tar.gz"), append(entries, programs...))
}

// helmPackage is a chart or a plugin. Helm wants either as NAME-VERSION.tgz, holding a folder NAME.
type helmPackage struct {
	name, source, metadata, appVersion string
}

func (h helmPackage) write(stage, version string) error {
	metadata := filepath.Join(h.source, h.metadata)
	text, version, err := h.stamp(metadata, version)
	if err != nil {
		return fmt.Errorf("%s: %w", metadata, err)
	}
	entries, err := tree(h.source, h.name)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.source == metadata })
	entries = slices.Insert(entries, 0, entry{name: path.Join(h.name, h.metadata), mode: readable, text: text})
	return writeArchive(filepath.Join(stage, h.name+"-"+version+".tgz"), entries)
}

// stamp returns the metadata file's text for a release, and the version in it. Helm takes only
// semantic versions, so any other leaves the file's own in place.
func (h helmPackage) stamp(file, version string) (text, stamped string, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", "", err
	}
	fields := map[string]any{}
	if err := yaml.Unmarshal(data, &fields); err != nil {
		return "", "", err
	}
	stamped = strings.TrimPrefix(version, "v")
	if !isSemantic(stamped) {
		stamped = fmt.Sprint(fields["version"])
	}
	if fields["name"] != h.name || !isSemantic(stamped) {
		return "", "", fmt.Errorf("want the name %s and a version such as 1.2.3", h.name)
	}
	fields["version"] = stamped
	if h.appVersion != "" {
		fields["appVersion"] = h.appVersion
	}
	data, err = yaml.Marshal(fields)
	return string(data), stamped, err
}

// isSemantic refuses short forms such as 1.2, which a commit's hash of digits alone would pass for.
func isSemantic(version string) bool {
	v := "v" + version
	return semver.Canonical(v)+semver.Build(v) == v
}
