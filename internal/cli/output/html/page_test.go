package html_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

// summaryOf returns the page's counts for one run: placed, the five faults, and moved.
func (p *page) summaryOf(run int) string {
	return strings.Join(p.texts(fmt.Sprintf("#summary tbody tr:nth-child(%d) td", run+1)), " ")
}

func TestGitpod(t *testing.T) {
	result := gitpodReport(t)
	p := open(t, write(t, result))
	p.screenshot("gitpod")
	p.screenshotOfTheTop("readme")

	assert.Equal(t, report.RunNames(), p.texts("#summary tbody b"))
	for i, run := range result.Runs {
		s, moved := run.Summary, 0
		for _, pod := range run.Pods {
			if pod.From != "" && pod.Node != "" {
				moved++
			}
		}
		assert.Equal(t, fmt.Sprint(s.Placed, s.Pending, s.Misplaced, s.Intruders, s.Uneven, s.Unenforced, moved), p.summaryOf(i), run.Name)
	}
	assert.Equal(t, []string{"6", "16"}, p.texts("#summary .bad"))
	assert.Equal(t, 7, p.count("tr.node"))
	assert.Equal(t, 40, p.count("[data-pod]"))
	assert.ElementsMatch(t, []string{"image-builder", "image-builder-mk3", "minio", "ws-manager", "ws-proxy", "ws-scheduler"},
		p.texts("tr.faulty td:nth-child(2) .chip:has(.misplaced)"))
	assert.Zero(t, p.count("tr.node td:nth-child(3) .misplaced"))
	assert.Equal(t, []string{"6 misplaced"}, p.texts("#faults h4"))
	assert.Equal(t, "Placed afresh", p.text("#moves h2"))
	assert.Regexp(t, `(?s)fresh placement.*simulate plan.*simulate diff`, p.text("#afresh:not([hidden])"))
	assert.NotRegexp(t, "would move|moved|What moves", p.text("header")+p.text("main"))
	assert.Equal(t, 6, strings.Count(p.text("#moves"), "was misplaced"))
	assert.Equal(t, []string{"workloads with several replicas", "milliseconds"}, p.texts("svg .axis"))
	assert.Equal(t, 6, p.count("#latency rect"), "p50 and p99 of three runs")

	p.click(".chip:has(.misplaced)")
	assert.Contains(t, p.text("dialog[open]"), "misplaced: the node has roles meta, ide")
}

func TestShares(t *testing.T) {
	p := simulate(t, "-f", cases+"shares/on-demand-floor.yaml", "--runs", "stock-rendered,role-scheduler")
	p.screenshot("shares")

	const share = "at least 2 on {karpenter.sh/capacity-type=on-demand}"
	assert.Equal(t, "off-share", p.text("#summary thead th:nth-child(8)"))
	assert.Equal(t, []string{"1", "0"}, p.texts("#summary tbody td:nth-child(8)"))
	assert.Contains(t, p.text("#faults"), share+": have 0, want 2")
	assert.Equal(t, []string{share, "have 0, want 2", "have 2, want 2"}, p.texts("#shares td"))
	assert.Equal(t, []string{"have 0, want 2"}, p.texts("#shares .bad"))
	assert.Equal(t, 2, p.count("#shares .track .wanted"))

	p.filter("#workload", "other")
	assert.Equal(t, []string{"0", "0"}, p.texts("#summary tbody td:nth-child(8)"))
	assert.Zero(t, p.count("#shares tr"))
}

func TestPooledWorkloadsAreOffTheirShareOnce(t *testing.T) {
	off := func(namespace, name, pooledBy string) report.WorkloadReport {
		return report.WorkloadReport{Namespace: namespace, Name: name, Even: true, Shares: []report.Share{{Share: "s", Want: 1}}, OffShare: true, PooledBy: pooledBy}
	}
	p := open(t, write(t, &report.Report{Runs: []report.RunReport{{Name: report.RunStock, Workloads: []report.WorkloadReport{
		off("a", "mon-a", "p/mon"), off("a", "mon-b", "p/mon"), off("b", "mon-a", "p/mon"), off("a", "web", ""), off("a", "api", ""),
	}}}}))
	assert.Equal(t, []string{"4 off-share"}, p.texts("#faults h4"))
	assert.Equal(t, 4, p.count("#shares tbody tr"))
}

func TestKeyboard(t *testing.T) {
	p := open(t, write(t, gitpodReport(t)))

	p.press(`[aria-label="stock: 16 pending"]`, "\r")
	assert.Equal(t, []string{"stock", "role-scheduler"}, p.texts("#faults h3"))
	assert.Equal(t, "16 pending", p.text(".fault:focus h4"))
	assert.Contains(t, p.text("#faults"), "untolerated taint")

	p.press("#right", "s")
	assert.Equal(t, []string{"stock"}, p.texts("#faults h3"), "a run is not compared with itself")

	p.press("tr.node button", "\r")
	assert.Equal(t, p.text("tr.node:nth-child(2) button"), p.text("dialog[open] h2"))
	p.press("#close", "\r")
	assert.Zero(t, p.count("dialog[open]"))
}

func TestFiltersApplyToEverySection(t *testing.T) {
	p := open(t, write(t, gitpodReport(t, "outsiders.yaml")))
	const recorded, ours = 0, 3

	p.filter("#namespace", "blog")
	assert.Equal(t, "0 3 0 0 0 0 0", p.summaryOf(ours))
	assert.Equal(t, []string{"3 pending", "3 pending"}, p.texts("#faults h4"))
	assert.Zero(t, p.count("[data-pod], #moves tr, #spread tr, #crowding svg"))

	p.click("#clear")
	p.filter("#workload", "image-builder")
	assert.Equal(t, "1 0 1 0 0 0 0", p.summaryOf(recorded), "a whole name leaves out image-builder-mk3")
	assert.Equal(t, []string{"image-builder", "image-builder"}, p.texts("[data-pod]"))
	assert.Equal(t, []string{"1 pod would be elsewhere"}, p.texts("#moves h4"))

	p.click("#clear")
	p.filter("#workload", "Builder")
	assert.Equal(t, "2 0 2 0 0 0 0", p.summaryOf(recorded))

	p.click("#clear")
	p.filter("#role", "meta")
	assert.Equal(t, []string{"meta"}, p.texts("#legend button"))
	assert.Positive(t, p.count("[data-pod]"))
	assert.Equal(t, p.count("[data-pod]"), p.count(`[data-pod][title*="role: meta"]`))

	p.filter("#namespace", "nowhere")
	assert.Equal(t, "0 0 0 0 0 0 0", p.summaryOf(recorded))
}

func TestUsersTextStaysText(t *testing.T) {
	for label, name := range map[string]string{
		"markup":       `</script><!--<script>"'><img src=x onerror=console.error(1)>&amp;{{.Data}}`,
		"escape codes": "\x1b[31mred\x00\n\u202e\u2028\xff",
		"property":     "__proto__",
		"long":         strings.Repeat("long", 250),
	} {
		t.Run(label, func(t *testing.T) {
			p := open(t, write(t, reportNamed(name)))
			shown := message.Escape(name)
			for _, selector := range []string{"#warnings li", "#legend button", "tr.node button", "[data-pod]"} {
				assert.Equal(t, shown, p.text(selector), selector)
			}
			for _, selector := range []string{"tr.group", "#what-ifs", "#load", "#faults", "#faults .victim", "#moves", "#spread", "#shares"} {
				assert.Contains(t, p.text(selector), shown, selector)
			}
			assert.Equal(t, []string{"1 pending", "1 misplaced", "1 intruders", "1 uneven", "2 unenforced", "1 off-share", "1 preempted", "1 blocked", "1 blocking budget"}, p.texts("#faults h4"))
			assert.True(t, evaluate[bool](p, "document.documentElement.scrollWidth <= innerWidth"), "the page fits the window")
			p.press("tr.node button", "\r")
			assert.Contains(t, p.texts("dialog p"), "Taints: "+shown)
			assert.Zero(t, p.count("img"))
			assert.Equal(t, 2, p.count("script"))
		})
	}
}

func TestRequestsAreForbidden(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the page made a request") }))
	defer server.Close()
	p := open(t, write(t, reportNamed("web")))
	assert.Equal(t, "connect-src", evaluate[string](p, fmt.Sprintf(`new Promise(resolve => {
		document.addEventListener("securitypolicyviolation", event => resolve(event.effectiveDirective));
		fetch(%q).catch(() => {});
	})`, server.URL)))
	assert.Contains(t, strings.Join(p.takeComplaints(), "\n"), "Content Security Policy")
}

func TestSparseReports(t *testing.T) {
	stock := func(pods ...report.Pod) []report.RunReport {
		return []report.RunReport{{Name: report.RunStock, Pods: pods}}
	}
	for label, test := range map[string]struct {
		result      report.Report
		where, want string
	}{
		"nothing":      {report.Report{Runs: stock()}, "#nodes-body", "No nodes to show."},
		"no pods":      {report.Report{Nodes: []report.Node{{Name: "n1"}}, Runs: stock()}, "tr.group", "no pool or zone 1 node"},
		"no nodes":     {report.Report{Runs: stock(report.Pod{Name: "web", Reason: "no nodes."})}, "#faults tbody th", "no nodes.1 pod"},
		"unknown node": {report.Report{Runs: stock(report.Pod{Name: "web", Node: "gone"})}, "tr.node:has(.no-role) th", "gone"},
		"unchecked":    {report.Report{Runs: stock(report.Pod{Name: "web", Node: "n1", Unchecked: true})}, "#faults h4", "1 unchecked"},
		"only recorded": {
			report.Report{Runs: []report.RunReport{{Name: report.RunRecorded}}}, "#moves-body", "The recorded run moves nothing.",
		},
		"a pod in one run": {
			report.Report{Runs: append([]report.RunReport{{Name: report.RunRecorded}}, stock(report.Pod{Name: "web", Node: "n1", New: true})...)},
			"#moves h4", "1 pod would get a first node",
		},
	} {
		t.Run(label, func(t *testing.T) {
			p := open(t, write(t, &test.result))
			assert.Equal(t, test.want, p.text(test.where))
			assert.Equal(t, 1, p.count("#afresh[hidden]"), "no running pod was placed again")
			assert.Contains(t, p.text("#latency"), "No run scheduled a pod.")
		})
	}
}

func TestLargeCluster(t *testing.T) {
	const maxElements, maxBytesPerPod = 10000, 150
	file := write(t, largeReport())
	assert.Less(t, len(file), maxBytesPerPod*largePods)
	p := open(t, file)
	p.screenshot("large")

	assert.Less(t, p.count("*"), maxElements)
	assert.Equal(t, "5,000 nodes, 150,000 pods", p.text("#input"))
	assert.Contains(t, p.text("#legend"), "9 other roles")
	first := p.texts("tr.node th")
	require.NotEmpty(t, first)
	assert.Equal(t, "node-4999", first[0], "the node with faults comes first")

	p.press("#nodes-body .next", "\r")
	assert.Equal(t, "26–50 of 5,000", p.text("#nodes-body .pager .note"))
	assert.NotContains(t, first, p.texts("tr.node th")[0])

	p.press("#pools tbody button", "\r")
	assert.Equal(t, "pool-9 · zone-1 167 nodes", p.text("tr.group"))

	p.click("#clear")
	p.filter("#workload", "app-12")
	assert.Equal(t, "10 0 0 0 0 0 0", p.summaryOf(0))
	assert.Equal(t, 10, p.count("tr.node"))
}
