package html_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/role-scheduler/role-scheduler/internal/cli/output"
	htmlreport "github.com/role-scheduler/role-scheduler/internal/cli/output/html"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

const spot = "../../../../examples/spot/"

func written(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func twoBudgets(t *testing.T) string {
	t.Helper()
	const budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {maxUnavailable: 5, selector: {matchLabels: {app: web}}}}\n---\n"
	return written(t, fmt.Sprintf(budget+budget, "one", "two"))
}

func (p *page) isInView(selector string) bool {
	p.t.Helper()
	return evaluate[bool](p, fmt.Sprintf("(({top}) => scrollY > 0 && top > -1 && top < innerHeight - 40)(document.querySelector(%q).getBoundingClientRect())", selector))
}

func TestFindLeavesLoadWhole(t *testing.T) {
	p := simulate(t, "-f", spot)
	all := p.count("#load tbody tr")
	p.filter("#node", "no-such-node")
	assert.Zero(t, p.count("#nodes tr.node"))
	assert.Positive(t, all)
	assert.Equal(t, all, p.count("#load tbody tr"))
}

func TestACountLeadsToItsListAndThePlaceIsKept(t *testing.T) {
	p := simulate(t, "-n", "gitpod", "-f", "../../../../examples/gitpod/nodes.yaml", "-f", "../../../../examples/gitpod/policy.yaml", "-f", "../../../../examples/gitpod/pods.txt")
	p.click(`#summary button[aria-label^="recorded:"][aria-label$="misplaced"]`)
	assert.True(t, p.isInView("#misplaced-in-0"))

	link := evaluate[string](p, "location.href")
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	assert.True(t, p.isInView("#misplaced-in-0"), "after following a link")

	evaluate[bool](p, `new Promise(resolve => { addEventListener("scrollend", () => resolve(true)); scrollTo(0, 321); })`)
	p.do(chromedp.Reload())
	assert.Equal(t, 321, evaluate[int](p, "scrollY"), "after a reload")

	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(p.url+"#plots"))
	assert.True(t, p.isInView("#plots"))
}

func TestAnEvictedPodThatFindsNoRoomIsShownAsBoth(t *testing.T) {
	p := simulate(t, "-f", cases+"gate/big-and-small.yaml", "--drain", "pool=big")
	p.screenshot("evicted")
	assert.Equal(t, 3, p.count("#nodes .chip.evicted"))
	assert.Equal(t, "3 pods evicted, and Pending", p.text("#moves h4"))
	assert.Equal(t, "3 pending", p.text("#faults h4"))
}

func TestAPlanHasOneCountOfBlockedPods(t *testing.T) {
	p := simulate(t, "plan", "-f", cases+"gate/cluster.yaml", "-f", twoBudgets(t), "--drain", "*")
	assert.Equal(t, "0 moves, 2 blocked", p.text("#verdict"))
	assert.NotContains(t, p.texts(".counts dt"), "blocked")
	assert.Equal(t, 2, p.count(".chip.bad"))
}

func TestAPodUnderTwoBudgetsSaysWhyItIsBlocked(t *testing.T) {
	text := simulate(t, "-f", cases+"gate/cluster.yaml", "-f", twoBudgets(t), "--drain", "a0").text("#faults-body")
	assert.Contains(t, text, "none, of a pod that another budget guards too")
	assert.NotContains(t, text, "allowed,")
}

func TestALongPlanIsByWorkloadAndCanBeCopied(t *testing.T) {
	var plan report.MovePlan
	for i := range 300 {
		pod := fmt.Sprint("web", i%6, "-", i)
		plan.Moves = append(plan.Moves, report.PlannedMove{
			Namespace: "shop", Pod: pod, Workload: fmt.Sprint("web", i%6), From: fmt.Sprint("old", i%40), To: fmt.Sprint("new", i%40),
			Reason: "misplaced", How: report.Surge, Command: "rolectl move " + pod,
		})
	}
	var file bytes.Buffer
	require.NoError(t, htmlreport.WriteDocument(&file, output.PlanDocument(&plan)))
	p := open(t, file.Bytes())
	p.screenshot("long-plan")
	assert.Equal(t, "Moves by workload", p.text(".picture h2"))
	assert.Equal(t, slices.Repeat([]string{"50 moves"}, 6), p.texts(".picture .card > p.note"))
	assert.Equal(t, 2, p.count("details:not([open])"), "the nodes and the list of all moves are folded")

	evaluate[bool](p, "Boolean(navigator.clipboard.writeText = async text => { window.copied = text; })")
	p.click("button.copy")
	assert.Equal(t, 300, strings.Count(evaluate[string](p, "window.copied"), "rolectl move"))
	assert.Equal(t, "Copied", p.text("button.copy"))
}

func TestTheSpotExampleLeadsWithItsShares(t *testing.T) {
	p := simulate(t, "-f", spot)
	p.screenshot("spot")
	assert.Less(t, evaluate[float64](p, `document.querySelector("#shares").getBoundingClientRect().top`), 450.0)
	assert.Subset(t, p.texts("#nodes .capacity-type"), []string{"spot", "on demand"})
	assert.NotContains(t, evaluate[string](p, "document.body.innerText"), "offShare")
}

func TestANameFromAnotherNamespaceDrawsAHint(t *testing.T) {
	p := simulate(t, "-f", cases+"gate/in-shop.yaml", "-f", cases+"gate/agent.yaml")
	p.filter("#namespace", "default")
	p.filter("#workload", "web")
	assert.Equal(t, "; web is in another namespace: shop", p.text(".hint"))
	p.click(".hint button")
	assert.Contains(t, p.text("#input"), "the filters leave 2 pods")
}

func TestAFingerCanHitEachLinkAndCrowdingShowsInTheDark(t *testing.T) {
	p := simulate(t, "-f", spot)
	p.resize(phoneWidth)
	assert.Empty(t, evaluate[[]string](p, `[...document.querySelectorAll("a, button, select")]
  .filter(e => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 44).map(e => e.textContent)`))

	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	require.NoError(t, err)
	brightness := evaluate[[]int](p, `["#plots", ...[0, 1, 2, 3].map(level => "#plots .swatch.crowd-" + level)]
  .map(selector => getComputedStyle(document.querySelector(selector)).backgroundColor.match(/\d+/g).slice(0, 2).reduce((sum, part) => sum + Number(part), 0))`)
	assert.IsIncreasing(t, brightness, "the more crowded, the further from the page's own colour")
}

func TestASizeIsDrawnByPoolAndZone(t *testing.T) {
	p := simulate(t, "size", "-f", cases+"size/spare.yaml", "--survive", "zone")
	p.screenshot("size")
	assert.Contains(t, p.text("#verdict"), "remove 4 nodes")
	assert.Equal(t, []string{"zone a", "zone b", "zone c"}, p.texts(".card h3"))
	assert.Equal(t, "3 nodes before, 2 after", p.text(".card .note"))
	p.assertFitsAPhone()
}
