package input

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

const podsPerNode = 30

// BenchmarkLoad sets Load beside encoding/json filling a NodeList and a PodList from the same
// dump, with status and managedFields. The full size writes about 3 GB to a temporary folder.
func BenchmarkLoad(b *testing.B) {
	for _, size := range []struct {
		name  string
		nodes int
	}{{"tenth", 500}, {"full", 5000}} {
		b.Run(size.name, func(b *testing.B) {
			nodes, pods := writeDump(b, "node", size.nodes, size.nodes), writeDump(b, "pod", size.nodes*podsPerNode, size.nodes)
			var ours, plain cost
			for b.Loop() {
				ours.measure(func() {
					s, err := Load(b.Context(), []string{nodes, pods}, Options{})
					require.NoError(b, err)
					require.Len(b, s.Pods, size.nodes*podsPerNode)
					require.Empty(b, s.Warnings)
				})
				plain.measure(func() {
					decodePlainly[corev1.NodeList](b, nodes)
					decodePlainly[corev1.PodList](b, pods)
				})
			}
			b.ReportMetric(float64(ours.elapsed.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(ours.elapsed.Seconds()/plain.elapsed.Seconds(), "time/plain")
			b.ReportMetric(float64(ours.peakBytes>>20), "peak-MiB")
			b.ReportMetric(float64(plain.peakBytes>>20), "plain-peak-MiB")
		})
	}
}

func decodePlainly[List any](b *testing.B, path string) {
	data, err := os.ReadFile(path)
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(data, new(List)))
}

// writeDump lays out a list as kubectl get -o json does.
func writeDump(b *testing.B, kind string, count, nodes int) string {
	compact, err := os.ReadFile("testdata/bench-" + kind + ".json")
	require.NoError(b, err)
	var item bytes.Buffer
	require.NoError(b, json.Indent(&item, bytes.TrimSpace(compact), "        ", "    "))
	file, err := os.Create(filepath.Join(b.TempDir(), kind+"s.json"))
	require.NoError(b, err)

	out := bufio.NewWriter(file)
	separator := "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        "
	for i := range count {
		filled := strings.NewReplacer("INDEX", strconv.Itoa(i), "GROUP", strconv.Itoa(i/50), "NODE", strconv.Itoa(i%nodes)).Replace(item.String())
		_, _ = fmt.Fprint(out, separator, filled) // Flush reports any failure.
		separator = ",\n        "
	}
	_, _ = fmt.Fprint(out, "\n    ],\n    \"kind\": \"List\"\n}\n")
	require.NoError(b, out.Flush())
	require.NoError(b, file.Close())
	return file.Name()
}

// cost is time in all, and the most memory that the process had from the system.
type cost struct {
	elapsed   time.Duration
	peakBytes uint64
}

func (c *cost) measure(work func()) {
	debug.FreeOSMemory()
	done, sampled := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(sampled)
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for running := true; running; {
			select {
			case <-done:
				running = false
			case <-time.After(10 * time.Millisecond):
			}
			metrics.Read(samples)
			c.peakBytes = max(c.peakBytes, samples[0].Value.Uint64()-samples[1].Value.Uint64())
		}
	}()
	start := time.Now()
	work()
	c.elapsed += time.Since(start)
	close(done)
	<-sampled
}
