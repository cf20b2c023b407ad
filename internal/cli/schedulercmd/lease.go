package schedulercmd

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	appconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

const leasePoll = 50 * time.Millisecond

var (
	errLeaseInDoubt = errors.New("not sent, as this replica may have lost its lease")
	errTermEnded    = errors.New("the lease has changed hands since this replica led, so its decisions are out of date")
)

// fenceByLease stops the scheduler's writes and decisions while it cannot be sure of its lease.
// Upstream's leader, after a freeze, goes on binding until its next renewal has timed out.
func fenceByLease(ctx context.Context, config *appconfig.CompletedConfig, sched *scheduler.Scheduler) error {
	election := config.LeaderElection
	if election == nil {
		return nil
	}
	// Other replicas wait for the lease's duration, in whole seconds. What that exceeds the renew
	// deadline by is left for requests that are on their way.
	lease := &trackedLease{Interface: election.Lock, trustFor: min(election.RenewDeadline, election.LeaseDuration.Truncate(time.Second))}
	election.Lock = lease

	// The check is in the transport, so it comes after any wait for the rate limit, and before each
	// retry. The clientset's groups share one HTTP client; events and the lease have their own.
	client, ok := config.Client.CoreV1().RESTClient().(*rest.RESTClient)
	if !ok {
		return fmt.Errorf("cannot tie a %T to the lease", config.Client.CoreV1().RESTClient())
	}
	client.Client.Transport = fencedTransport{next: client.Client.Transport, lease: lease}

	pop := sched.NextEntity
	sched.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		if !lease.isCertain() {
			logger.Info("Placing no pods until the lease is renewed")
			// An error means that the scheduler is stopping, which closes the queue.
			_ = wait.PollUntilContextCancel(ctx, leasePoll, false, func(context.Context) (bool, error) { return lease.isCertain(), nil })
		}
		return pop(logger)
	}
	return nil
}

type fencedTransport struct {
	next  http.RoundTripper
	lease *trackedLease
}

func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// In a coordinated election, a standby replica writes a LeaseCandidate.
	exempt := request.Method == http.MethodGet || strings.Contains(request.URL.Path, "/apis/"+coordinationv1.GroupName+"/")
	if exempt || t.lease.isCertain() {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, errLeaseInDoubt
}

// trackedLease notes what the leader election reads and writes.
type trackedLease struct {
	resourcelock.Interface
	trustFor time.Duration

	mu sync.Mutex
	// renewed is when the last successful renewal was sent, or zero if the lease is not ours.
	renewed time.Time
	// term is the lease's count of transitions when we last held it, or nil if we never did.
	term *int
}

func (l *trackedLease) isCertain() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a machine is suspended, and the wall clock may be set back.
	return max(time.Since(l.renewed), time.Since(l.renewed.Round(0))) < l.trustFor
}

func (l *trackedLease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.forget()
	}
	return record, raw, err
}

func (l *trackedLease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

// Update refuses to win the lease back from another leader. The election then ends the process.
func (l *trackedLease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	l.mu.Lock()
	newTerm := l.term != nil && *l.term != record.LeaderTransitions
	l.mu.Unlock()
	if newTerm {
		return errTermEnded
	}
	return l.write(ctx, record, l.Interface.Update)
}

func (l *trackedLease) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	if record.HolderIdentity != l.Identity() {
		// This gives the lease up, and another replica may take it at once.
		l.forget()
		return send(ctx, record)
	}
	sent := time.Now()
	if err := send(ctx, record); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed, l.term = sent, &record.LeaderTransitions
	return nil
}

func (l *trackedLease) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed = time.Time{}
}
