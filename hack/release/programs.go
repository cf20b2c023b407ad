package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

type program struct{ name, pkg string }

var (
	scheduler  = program{project, "./cmd/scheduler"}
	controller = program{"role-controller", "./cmd/controller"}
	simulate   = program{"simulate", "./cmd/simulate"}
	rolectl    = program{"rolectl", "./cmd/rolectl"}
)

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// parsePlatforms checks the whole list first, so that a typo does not wait for the builds before it.
func parsePlatforms(ctx context.Context, list string) ([]platform, error) {
	known, err := exec.CommandContext(ctx, "go", "tool", "dist", "list").Output()
	if err != nil {
		return nil, fmt.Errorf("go tool dist list: %w", err)
	}
	var platforms []platform
	for pair := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if !slices.Contains(strings.Fields(string(known)), pair) {
			return nil, fmt.Errorf("%q is not a platform: want OS/ARCH, as go tool dist list prints them", pair)
		}
		goos, goarch, _ := strings.Cut(pair, "/")
		if p := (platform{goos, goarch}); !slices.Contains(platforms, p) {
			platforms = append(platforms, p)
		}
	}
	if len(platforms) == 0 {
		return nil, errors.New("the list of platforms is empty")
	}
	return platforms, nil
}

type compiler func(ctx context.Context, pkg string, target platform, output string) error

func goBuild(ldflags string) compiler {
	return func(ctx context.Context, pkg string, target platform, output string) error {
		build := exec.CommandContext(ctx, "go", "build", "-ldflags", ldflags, "-o", output, pkg) //nolint:gosec // The Makefile gives the arguments.
		// The image has no C library.
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+target.os, "GOARCH="+target.arch)
		build.Stderr = os.Stderr
		return build.Run()
	}
}

// build returns the programs as entries under dir. The binaries stay on disk, where go build does
// not link again those that are current, so the image and the archives share them.
func (r release) build(ctx context.Context, target platform, dir string, programs ...program) ([]entry, error) {
	var entries []entry
	for _, p := range programs {
		name := p.name
		if target.os == "windows" {
			name += ".exe"
		}
		fmt.Fprintf(r.out, "building %s for %s\n", name, target)
		output := filepath.Join(r.binDir, target.os+"_"+target.arch, name)
		if err := r.compile(ctx, p.pkg, target, output); err != nil {
			return nil, fmt.Errorf("building %s for %s: %w", name, target, err)
		}
		entries = append(entries, entry{name: path.Join(dir, name), mode: executable, source: output})
	}
	return entries, nil
}
