// Package truth holds the simulator to a real control plane.
package truth

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/pkg/snapshot"
)

var (
	firstSeed = flag.Int("seed", 0, "the seed of the first scenario")
	scenarios = flag.Int("scenarios", len(changeKinds), "how many scenarios to play")
)

// manyScenarios is enough for every measure and every kind of change to show an effect.
const manyScenarios = 100

func TestSimulatorAgreesWithCluster(t *testing.T) {
	t.Parallel()
	shared, totals := startPlane(t), tally{}
	start, played, agreed := time.Now(), 0, 0
	for seed := *firstSeed; seed < *firstSeed+*scenarios; seed++ {
		s := generate(seed)
		t.Run(fmt.Sprint(seed, "-", s.Change.Kind), func(t *testing.T) {
			played++
			compare(t, shared, s, totals)
			if !t.Failed() {
				agreed++
			}
		})
	}
	t.Logf("%d of %d scenarios agree, in %s\n%s", agreed, played, time.Since(start).Round(time.Second), totals)

	if played >= len(changeKinds) {
		all := totals[everything]
		assert.Greater(t, all.compared, 2*all.setAside, "too much was set aside")
		assert.GreaterOrEqual(t, all.changed, played, "too few comparisons were about an effect of the change")
	}
	if played >= manyScenarios {
		for _, row := range rows() {
			assert.GreaterOrEqual(t, totals[row].changed, played/manyScenarios, "too few effects were compared for %q", row)
		}
	}
}

func compare(t *testing.T, shared *plane, s *scenario, totals tally) {
	t.Helper()
	description, err := yaml.Marshal(s)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("to play it again: go test ./test/truth -run Agrees -seed %d -scenarios 1\n%s", s.Seed, description)
		}
	})
	p := setUp(t, shared, s)
	snap, err := snapshot.Load(t.Context(), nil, snapshot.Options{Cluster: p.Config})
	require.NoError(t, err)
	require.Len(t, snap.Pods, len(p.pods()))
	before := p.observe()

	predicted := predict(t, s, snap)
	predictedFacts := predicted.facts(s)
	open := undecided(t, s, snap, predictedFacts)

	p.makeChange()
	actual, factsBefore := p.observe(), before.facts(s)
	for f, value := range actual.facts(s) {
		totals.add(open.Has(f), value != factsBefore[f], everything, s.Change.Kind, f.measure)
		if !open.Has(f) && value != predictedFacts[f] {
			t.Errorf("%s, %s: the cluster has %s, and the simulator %s", f.app, f.measure, value, predictedFacts[f])
		}
	}
	if t.Failed() {
		t.Logf("\nbefore:    %v\ncluster:   %v\nsimulator: %v\nset aside: %v\n%s", before, actual, predicted, open.UnsortedList(), podTable(snap.Pods))
	}
}

func podTable(pods []*corev1.Pod) string {
	var text strings.Builder
	for _, pod := range pods {
		fmt.Fprintf(&text, "%s was on %q\n", pod.Name, pod.Spec.NodeName)
	}
	return text.String()
}

const everything = "all"

// tally counts facts by kind of change and by measure.
type tally map[string]score

type score struct {
	// changed counts those of the compared facts that the change altered in the cluster.
	compared, changed, setAside int
}

func rows() []string { return slices.Concat(changeKinds, measures, []string{everything}) }

func (t tally) add(setAside, changed bool, rows ...string) {
	for _, row := range rows {
		s := t[row]
		switch {
		case setAside:
			s.setAside++
		case changed:
			s.compared++
			s.changed++
		default:
			s.compared++
		}
		t[row] = s
	}
}

func (t tally) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tcompared\tof which changed\tset aside")
	for _, row := range rows() {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", row, t[row].compared, t[row].changed, t[row].setAside)
	}
	_ = table.Flush() // A strings.Builder takes every write.
	return text.String()
}
