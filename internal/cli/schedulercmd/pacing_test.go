package schedulercmd

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// fakeProfile answers Permit with a status, and spends some time in PreBind.
type fakeProfile struct {
	framework.Framework
	permit  *fwk.Status
	preBind time.Duration
}

func (f fakeProfile) RunPermitPlugins(context.Context, fwk.CycleState, *corev1.Pod, string) (map[string]time.Duration, *fwk.Status) {
	return nil, f.permit
}

func (f fakeProfile) RunPreBindPlugins(context.Context, fwk.CycleState, *corev1.Pod, string) *fwk.Status {
	time.Sleep(f.preBind)
	return nil
}

func (fakeProfile) RunPostBindPlugins(context.Context, fwk.CycleState, *corev1.Pod, string) {}

func (fakeProfile) RunReservePluginsUnreserve(context.Context, fwk.CycleState, *corev1.Pod, string) {}

// The clock is synctest's, so the times are exact.
func TestHowLongAPodHoldsUpTheNext(t *testing.T) {
	for name, test := range map[string]struct {
		profile    fakeProfile
		bind, want time.Duration
		fails      bool
	}{
		"until it is bound":       {bind: time.Second, want: time.Second},
		"until its binding fails": {bind: time.Second, fails: true, want: time.Second},
		"not for ever":            {bind: time.Hour, want: stuckAfter},
		"not for a volume":        {profile: fakeProfile{preBind: time.Hour}, want: preBindGrace},
		"not for its gang":        {profile: fakeProfile{permit: fwk.NewStatus(fwk.Wait)}, bind: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, pod, start := t.Context(), &corev1.Pod{}, time.Now()
				paced := pacedProfile{Framework: test.profile, window: newWindow(1)}
				if _, status := paced.RunPermitPlugins(ctx, nil, pod, "n"); status.IsSuccess() {
					go func() {
						paced.RunPreBindPlugins(ctx, nil, pod, "n")
						time.Sleep(test.bind)
						if test.fails {
							paced.RunReservePluginsUnreserve(ctx, nil, pod, "n")
						} else {
							paced.RunPostBindPlugins(ctx, nil, pod, "n")
						}
					}()
				}
				paced.window.awaitRoom()
				assert.Equal(t, test.want, time.Since(start))
				time.Sleep(2 * time.Hour)
				assert.Empty(t, paced.window.pods)
			})
		})
	}
}

func TestWindowSize(t *testing.T) {
	for qps, want := range map[float32]int{-1: 64, 0.5: 2, 50: 6, 200: 25, 1e30: 64} {
		assert.Equal(t, want, windowSize(qps), qps)
	}
}
