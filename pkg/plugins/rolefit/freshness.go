package rolefit

import (
	"context"
	"sync"
	"time"
)

// reconnectPatience is how long readers wait for a new watch. The API server ends every watch after
// some minutes, and no pod should fail for that.
const reconnectPatience = time.Second

// freshness tells whether the policies that we hold are known to be up to date.
type freshness struct {
	mu sync.Mutex
	// watch is the context of the watch that keeps the policies fresh, or nil if none does.
	watch context.Context
	// confirmed is closed when watch is set, and replaced when it is cleared.
	confirmed chan struct{}
	// waitUntil is when readers stop waiting for that.
	waitUntil time.Time
	listeners []func()
}

func newFreshness() *freshness { return &freshness{confirmed: make(chan struct{})} }

// onConfirm registers a function that runs before any reader learns that the policies are fresh again.
func (f *freshness) onConfirm(listener func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners = append(f.listeners, listener)
}

// expect tells readers that a confirmation is near.
func (f *freshness) expect() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waitUntil = time.Now().Add(reconnectPatience)
}

// confirm does nothing if the watch, which lasts as long as the context, has ended meanwhile.
func (f *freshness) confirm(watch context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if watch.Err() != nil {
		return
	}
	for _, listener := range f.listeners {
		listener()
	}
	if f.watch == nil {
		close(f.confirmed)
	}
	f.watch = watch
}

// lose notes the end of a watch.
func (f *freshness) lose(watch context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watch == watch {
		f.watch, f.confirmed, f.waitUntil = nil, make(chan struct{}), time.Now().Add(reconnectPatience)
	}
}

// await reports whether the policies are fresh, after a short wait if they may soon be.
func (f *freshness) await() bool {
	f.mu.Lock()
	fresh, confirmed, waitUntil := f.watch != nil, f.confirmed, f.waitUntil
	f.mu.Unlock()
	if fresh {
		return true
	}
	select {
	case <-confirmed:
		return true
	case <-time.After(time.Until(waitUntil)):
		return false
	}
}
