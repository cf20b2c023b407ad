package html_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
)

func TestTheViewSurvivesAReloadALinkAndBack(t *testing.T) {
	p := simulateMixed(t)
	p.filter("#namespace", "kube-system")
	p.press("#right", "s")
	p.press("#sort-0-memory", "\r")
	p.click(`nav [href="#faults"]`)
	address, view := evaluate[string](p, "location.href"), p.text("main")

	p.do(chromedp.Reload())
	assert.Equal(t, "kube-system", p.value("#namespace"))
	assert.Equal(t, view, p.text("main"))

	colleague := open(t, write(t, reportNamed("other")))
	colleague.url = p.url
	colleague.do(chromedp.Navigate(address))
	assert.Equal(t, view, colleague.text("main"))

	p.back()
	assert.Equal(t, "stock", p.value("#right"))
	assert.Equal(t, []string{"recorded", "stock"}, p.texts("#faults h3"))
	p.back()
	assert.Equal(t, "role-scheduler", p.value("#right"))
	assert.Equal(t, []string{"recorded", "role-scheduler"}, p.texts("#faults h3"))
	p.back()
	assert.Empty(t, p.value("#namespace"))
	assert.NotContains(t, p.text("#input"), "filters")
}

func TestNamesAreFoundAsThePagePrintsThem(t *testing.T) {
	p := simulateMixed(t)
	for typed, want := range map[string]string{
		"kube-system/coredns":                  "the filters leave 2 pods",
		"coredns-6d48f9cbd8-bbbbc":             "the filters leave 1 pod",
		"kube-system/coredns-6d48f9cbd8-bbbbc": "the filters leave 1 pod",
		"CoreDNS":                              "the filters leave 2 pods",
		"default/coredns":                      "no pods match the filters",
	} {
		p.click("#clear")
		p.filter("#workload", typed)
		assert.Equal(t, " · "+want, p.text("#input b"), typed)
	}

	p.click("#clear")
	p.filter("#workload", "corends")
	assert.Equal(t, []string{"No pods match the filters.", "No pods match the filters."}, p.texts("#faults .no-match"))
	assert.Zero(t, p.count(".all-clear"))
}

func TestFiltersCountOneRunsPods(t *testing.T) {
	for _, test := range []struct{ flag, value, want string }{
		{"--rollout", "web", "3 pods"},
		{"--scale", "web=5", "3 pods in recorded and 5 pods in role-scheduler"},
	} {
		p := simulate(t, "-f", cases+"truth/two-budgets.yaml", "-f", cases+"inputs/control-plane.yaml", test.flag, test.value)
		p.filter("#workload", "web")
		assert.Equal(t, " · the filters leave "+test.want, p.text("#input b"), test.flag)
	}
}

func TestBudgetsAndDialogsFollowTheFilters(t *testing.T) {
	p := simulateMixed(t, "--drain", "b0")
	p.press("tr.node button", "\r")
	assert.Zero(t, p.count("dialog .filtered"))
	p.press("#close", "\r")

	p.filter("#workload", "db")
	assert.Contains(t, p.texts("#faults h4"), "1 blocking budget")

	p.click("#clear")
	p.filter("#workload", "coredns")
	assert.NotContains(t, p.texts("#faults h4"), "1 blocking budget")
	p.press("tr.node button", "\r")
	assert.Contains(t, p.text("dialog .filtered"), "The filters are on")
}
