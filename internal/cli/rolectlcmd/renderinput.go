package rolectlcmd

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render"
	"github.com/role-scheduler/role-scheduler/internal/input/files"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// renderInput is what render has read.
type renderInput struct {
	// manifests leaves out the files that hold only policies.
	manifests []manifestFile
	policies  []*v1alpha1.RolePolicy
	usedStdin bool
}

type manifestFile struct{ name, text string }

// readRenderPaths reads the paths of -f. The other commands' reader does not serve, as it may change the text.
func readRenderPaths(cmd *cobra.Command, paths []string) (renderInput, error) {
	in := renderInput{usedStdin: slices.Contains(paths, files.StdinPath)}
	paths, err := withFoldersExpanded(paths)
	if err != nil {
		return in, err
	}
	size := 0
	for _, path := range paths {
		name := files.DisplayName(path)
		data, err := files.UntilDone(cmd.Context(), func() ([]byte, error) { return readWhole(cmd, path) })
		if err != nil {
			return in, fmt.Errorf("%s: %w", name, err)
		}
		size += len(data)
		if size > render.MaxInputBytes {
			return in, fmt.Errorf("the input is over the limit of %d MiB", render.MaxInputBytes>>20)
		}
		text := string(data)
		policies, hasOthers, err := render.PoliciesIn(name, text)
		if err != nil {
			return in, err
		}
		in.policies = append(in.policies, policies...)
		if hasOthers || len(policies) == 0 {
			in.manifests = append(in.manifests, manifestFile{name, text})
		}
	}
	return in, nil
}

func readWhole(cmd *cobra.Command, path string) ([]byte, error) {
	if path == files.StdinPath {
		return files.ReadAll(cmd.InOrStdin(), render.MaxInputBytes)
	}
	file, err := os.Open(path)
	if err != nil {
		// The caller names the file.
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return files.ReadAll(file, render.MaxInputBytes)
}

// withFoldersExpanded replaces each folder with the YAML and JSON files under it that are not hidden.
func withFoldersExpanded(paths []string) ([]string, error) {
	var expanded []string
	for _, root := range paths {
		if info, err := os.Stat(root); root == files.StdinPath || err != nil || !info.IsDir() {
			expanded = append(expanded, root)
			continue
		}
		before := len(expanded)
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
			if hidden && entry.IsDir() {
				return fs.SkipDir
			}
			if !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
				expanded = append(expanded, filepath.Join(root, path))
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
		if len(expanded) == before {
			return nil, fmt.Errorf("%s: holds no .yaml, .yml or .json file", root)
		}
	}
	return expanded, nil
}

// lastOfEachName lets a later policy replace an earlier one, as in every other command.
func lastOfEachName(policies []*v1alpha1.RolePolicy) []*v1alpha1.RolePolicy {
	last := map[string]*v1alpha1.RolePolicy{}
	for _, p := range policies {
		last[p.Name] = p
	}
	return slices.DeleteFunc(policies, func(p *v1alpha1.RolePolicy) bool { return last[p.Name] != p })
}

// joinDocuments makes one stream of the texts of several files.
func joinDocuments(texts []string) string {
	var stream strings.Builder
	for i, text := range texts {
		if i > 0 {
			if !strings.HasSuffix(texts[i-1], "\n") {
				stream.WriteByte('\n')
			}
			stream.WriteString("---\n")
		}
		stream.WriteString(text)
	}
	return stream.String()
}
