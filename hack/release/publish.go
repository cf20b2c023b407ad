package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const checksumsFile = "SHA256SUMS"

// The names that each command writes, capturing the release's version where the name has it. No
// file of another name is ever removed.
var (
	imageFiles = regexp.MustCompile(`^role-scheduler_(.+)_image\.tar$`)
	distFiles  = regexp.MustCompile(`^(?:role-scheduler_(.+)_[a-z0-9]+_[a-z0-9]+\.tar\.gz|(?:role-scheduler|rolectl)-\d+\.\d+\.\d+.*\.tgz)$`)
)

// publish calls write to fill a staging folder with files of one kind. Only if that succeeds do they
// replace the earlier files of that kind, and those of any other version.
func (r release) publish(ctx context.Context, kind *regexp.Regexp, write func(stage string) error) error {
	// The stage is inside the folder, so that renaming is atomic. Its name is fixed, so that the
	// next run clears what a killed one left.
	stage := filepath.Join(r.distDir, ".role-scheduler-partial")
	if err := os.RemoveAll(stage); err != nil {
		return err
	}
	if err := os.MkdirAll(stage, executable); err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := write(stage); err != nil {
		return err
	}
	fresh, err := filepathsIn(stage, kind)
	if err != nil {
		return err
	}
	kept, stale, err := r.earlierFiles(kind)
	if err != nil {
		return err
	}
	sums := filepath.Join(stage, checksumsFile)
	if err := writeChecksums(sums, slices.Concat(fresh, kept)); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.replace(stale, append(fresh, sums))
}

func (r release) earlierFiles(replaced *regexp.Regexp) (kept, stale []string, err error) {
	for _, kind := range []*regexp.Regexp{distFiles, imageFiles} {
		files, err := filepathsIn(r.distDir, kind)
		if err != nil {
			return nil, nil, err
		}
		current := slices.ContainsFunc(files, func(file string) bool {
			return kind.FindStringSubmatch(filepath.Base(file))[1] == r.version
		})
		if current && kind != replaced {
			kept = append(kept, files...)
		} else {
			stale = append(stale, files...)
		}
	}
	return kept, stale, nil
}

func (r release) replace(stale, fresh []string) error {
	for _, file := range fresh {
		target := filepath.Join(r.distDir, filepath.Base(file))
		if err := os.Rename(file, target); err != nil {
			return err
		}
		stale = slices.DeleteFunc(stale, func(old string) bool { return old == target })
		fmt.Fprintln(r.out, "wrote", target)
	}
	for _, file := range stale {
		if err := os.Remove(file); err != nil {
			return err
		}
		fmt.Fprintln(r.out, "removed", file)
	}
	return nil
}

func filepathsIn(dir string, kind *regexp.Regexp) ([]string, error) {
	files, err := os.ReadDir(dir)
	var paths []string
	for _, file := range files {
		if !file.IsDir() && kind.MatchString(file.Name()) {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths, err
}

func writeChecksums(name string, files []string) error {
	slices.SortFunc(files, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	var lines []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		lines = fmt.Appendf(lines, "%x  %s\n", sha256.Sum256(content), filepath.Base(file))
	}
	return os.WriteFile(name, lines, readable)
}
