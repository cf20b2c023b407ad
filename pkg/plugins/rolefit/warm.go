package rolefit

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	schedulercache "k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// warmEvery is how often the index catches up while the scheduler has had no pod.
const warmEvery = 5 * time.Second

// WarmIndex builds RoleFit's index before the first pod comes, on a standby too, so that no cycle has to.
// Call it before the scheduler runs.
func WarmIndex(ctx context.Context, sched *scheduler.Scheduler) {
	// The snapshot and the index belong to the scheduling cycle from its first pod on.
	var mutex sync.Mutex
	ctx, handOver := context.WithCancel(ctx)
	pop := sched.NextEntity
	sched.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		entity, err := pop(logger)
		mutex.Lock()
		defer mutex.Unlock()
		handOver()
		return entity, err
	}
	var plugins []*roleFit
	for _, profile := range sched.Profiles {
		// No other method of a profile hands out its plugins.
		for _, plugin := range profile.EnqueueExtensions() {
			if ours, ok := plugin.(*roleFit); ok {
				plugins = append(plugins, ours)
			}
		}
	}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, p := range plugins {
			snapshot, ok := p.handle.SnapshotSharedLister().(*schedulercache.Snapshot)
			// If this fails, the first cycle does the work.
			if ctx.Err() != nil || !ok || sched.Cache.UpdateSnapshot(klog.FromContext(ctx), snapshot) != nil {
				return
			}
			nodes, _ := snapshot.NodeInfos().List()
			p.index.Sync(nodes, false)
			p.counts.setIndexSize(p.index.Size())
		}
	}, warmEvery)
}
