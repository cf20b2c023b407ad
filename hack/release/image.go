package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const imageBin = "usr/local/bin"

// rootFiles is the image's file system, without the programs.
var rootFiles = []entry{
	{name: "etc/", mode: executable},
	{name: "etc/group", mode: readable, text: "root:x:0:\nnonroot:x:65532:\n"},
	{name: "etc/passwd", mode: readable, text: "root:x:0:0:root:/:/sbin/nologin\nnonroot:x:65532:65532:nonroot:/tmp:/sbin/nologin\n"},
	{name: "licenses/", mode: executable},
	{name: "licenses/LICENSE", mode: readable, source: "LICENSE"},
	{name: "tmp/", mode: 0o1777},
	{name: "usr/", mode: executable},
	{name: "usr/local/", mode: executable},
	{name: imageBin + "/", mode: executable},
}

func (r release) writeImage(ctx context.Context) error {
	return r.publish(ctx, imageFiles, func(stage string) error {
		index, err := r.buildIndex(ctx, stage)
		if err != nil {
			return err
		}
		folder, err := layout.Write(filepath.Join(stage, "layout"), empty.Index)
		if err != nil {
			return err
		}
		tag := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": r.version})
		if err := folder.AppendIndex(index, tag); err != nil {
			return err
		}
		entries, err := tree(string(folder), "")
		if err != nil {
			return err
		}
		return writeArchive(filepath.Join(stage, project+"_"+r.version+"_image.tar"), entries)
	})
}

func (r release) pushImage(ctx context.Context) error {
	// Strict, so that a name without a registry is not sent to a public one.
	tag, err := name.NewTag(r.image, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("IMAGE is %q, want registry/name:tag, such as registry.example.com/%s:%s", r.image, project, r.version)
	}
	scratch, err := os.MkdirTemp("", project)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	index, err := r.buildIndex(ctx, scratch)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing %s: %w", tag, err)
	}
	fmt.Fprintf(r.out, "pushed %s@%s\n", tag, digest)
	return nil
}

// buildIndex returns an image for each platform. Their layers are files in scratch.
func (r release) buildIndex(ctx context.Context, scratch string) (v1.ImageIndex, error) {
	for _, target := range r.platforms {
		if target.os != "linux" {
			return nil, fmt.Errorf("IMAGE_PLATFORMS has %s, but the image is for linux only", target)
		}
	}
	var images []mutate.IndexAddendum
	for _, target := range r.platforms {
		image, err := r.buildImage(ctx, target, filepath.Join(scratch, target.arch+".tar.gz"))
		if err != nil {
			return nil, err
		}
		images = append(images, mutate.IndexAddendum{
			Add:        image,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: target.os, Architecture: target.arch}},
		})
	}
	return mutate.AppendManifests(mutate.IndexMediaType(empty.Index, types.OCIImageIndex), images...), nil
}

func (r release) buildImage(ctx context.Context, target platform, layerFile string) (v1.Image, error) {
	programs, err := r.build(ctx, target, imageBin, scheduler, controller, rolectl)
	if err != nil {
		return nil, err
	}
	if err := writeArchive(layerFile, slices.Concat(rootFiles, programs)); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromFile(layerFile, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, r.imageConfig(target))
	if err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{
		Layer:   layer,
		History: v1.History{Created: v1.Time{Time: timestamp}, CreatedBy: "make image"},
	})
}

func (r release) imageConfig(target platform) *v1.ConfigFile {
	return &v1.ConfigFile{
		OS:           target.os,
		Architecture: target.arch,
		Created:      v1.Time{Time: timestamp},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			// Numeric, or the kubelet cannot check runAsNonRoot.
			User:       "65532:65532",
			Entrypoint: []string{"/" + imageBin + "/" + scheduler.name},
			Env:        []string{"PATH=/" + imageBin},
			WorkingDir: "/",
			Labels: map[string]string{
				"org.opencontainers.image.title":       project,
				"org.opencontainers.image.description": "A Kubernetes scheduler that keeps workloads on the node pools of their role",
				"org.opencontainers.image.version":     r.version,
				"org.opencontainers.image.licenses":    "Apache-2.0",
				"org.opencontainers.image.created":     timestamp.Format(time.RFC3339),
			},
		},
	}
}
