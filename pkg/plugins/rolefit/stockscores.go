package rolefit

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

var (
	// shapeScorers go only by a pod's requests and images, and by the node.
	shapeScorers = sets.New(names.NodeResourcesFit, names.NodeResourcesBalancedAllocation, names.ImageLocality)
	// idleScorers give all the best nodes the same score, for a pod that has a shape.
	idleScorers = sets.New(Name, names.VolumeBinding, names.DynamicResources)
)

// shapeWeights returns the weights of a profile's shape scorers, or nil if it has a score plugin
// that we do not know to be one of those or idle.
func shapeWeights(plugins *config.Plugins) map[string]int64 {
	weights := map[string]int64{}
	for _, plugin := range plugins.Score.Enabled {
		if shapeScorers.Has(plugin.Name) {
			weights[plugin.Name] = int64(plugin.Weight)
		} else if !idleScorers.Has(plugin.Name) {
			return nil
		}
	}
	return weights
}

// shapeOf returns all that the shape scorers read of a pod. It returns false for a pod that is
// also scored by volumes, devices or the default spread.
func shapeOf(c *cycle) (string, bool) {
	spec := &c.Pod.Spec
	if len(spec.ResourceClaims) > 0 || c.defaultSpread() != nil {
		return "", false
	}
	shape := corev1.PodSpec{Overhead: spec.Overhead, Resources: spec.Resources}
	// An image that no node has scores nothing, so a new release has the shape of the last one.
	ifHeld := func(image string) string {
		if c.AnyNodeHasImage(image) {
			return image
		}
		return ""
	}
	for _, volume := range spec.Volumes {
		if volume.Image != nil {
			shape.Volumes = append(shape.Volumes, corev1.Volume{Name: ifHeld(volume.Image.Reference)})
		}
		if claim := volume.PersistentVolumeClaim; volume.Ephemeral != nil || claim != nil && !c.isBound(claim.ClaimName) {
			return "", false
		}
	}
	var mayUseDevices bool
	reduce := func(containers []corev1.Container) []corev1.Container {
		reduced := make([]corev1.Container, len(containers))
		for i, container := range containers {
			reduced[i].Image, reduced[i].RestartPolicy = ifHeld(container.Image), container.RestartPolicy
			reduced[i].Resources.Requests = container.Resources.Requests
			for name := range container.Resources.Requests {
				mayUseDevices = mayUseDevices || v1helper.IsExtendedResourceName(name) || strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix)
			}
		}
		return reduced
	}
	shape.InitContainers, shape.Containers = reduce(spec.InitContainers), reduce(spec.Containers)
	encoded, err := shape.Marshal()
	return string(encoded), err == nil && !mayUseDevices
}

func hasNoImageAnywhere(c *cycle) bool {
	isHeld := func(container corev1.Container) bool { return c.AnyNodeHasImage(container.Image) }
	spec := &c.Pod.Spec
	return !slices.ContainsFunc(spec.Containers, isHeld) && !slices.ContainsFunc(spec.InitContainers, isHeld) &&
		!slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Image != nil })
}

// shapeScorer scores nodes through the profile's own plugins, with their own args.
type shapeScorer struct {
	profile framework.Framework
	state   fwk.CycleState
	pod     *corev1.Pod
	weights map[string]int64
	// noImages is set where no node has any of the pod's images, so that all score 0 for them.
	noImages bool

	prepared bool
	// failed is set once a plugin has returned an error.
	failed atomic.Bool
}

func (s *shapeScorer) score(ctx context.Context, nodes []fwk.NodeInfo) []int64 {
	if !s.prepared {
		s.prepared = true
		s.failed.Store(!s.profile.RunPreScorePlugins(ctx, s.state, s.pod, nil).IsSuccess())
		skipped := s.state.GetSkipScorePlugins().Union(idleScorers)
		if s.noImages {
			skipped.Insert(names.ImageLocality)
		}
		s.state.SetSkipScorePlugins(skipped)
	}
	totals := make([]int64, len(nodes))
	forEach(ctx, s.profile, len(nodes), metrics.Score, func(i int) {
		scores, status := s.profile.RunRawScorePlugins(ctx, s.state, s.pod, nodes[i])
		if !status.IsSuccess() {
			s.failed.Store(true)
		}
		for _, score := range scores {
			totals[i] += s.weights[score.Name] * score.Score
		}
	})
	// The nodes that a cancelled context skips have no score to keep.
	s.failed.CompareAndSwap(false, ctx.Err() != nil)
	return totals
}
