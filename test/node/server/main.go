// Command server is the workload of the test on real nodes. With no argument it only waits, as a pod's sandbox does.
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if len(os.Args) == 1 {
		<-ctx.Done()
		return
	}
	const slowStart, linger = 4 * time.Second, 2 * time.Second
	time.Sleep(slowStart)
	server := &http.Server{Addr: ":8080", ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	go func() { log.Println(server.ListenAndServe()) }()
	<-ctx.Done()
	// Clients learn a moment late that the pod is going.
	time.Sleep(linger)
}
