package html_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANodeWithoutPoolOrZoneHidesNoOther(t *testing.T) {
	p := simulate(t, "-f", cases+"inputs/control-plane.yaml")
	assert.Equal(t, "4 nodes, 3 pods", p.text("#input"))
	assert.ElementsMatch(t, []string{"control-plane", "a0", "a1", "b0"}, p.texts("tr.node th"))
	assert.ElementsMatch(t, []string{"no pool or zone 1 node", "web · a 2 nodes", "web · b 1 node"}, p.texts("tr.group"))
}

func TestTheFullestNodeComesFirstAndRowsSort(t *testing.T) {
	p := simulateMixed(t)
	p.screenshot("mixed")
	const recorded = "#load-body > :first-child "
	order := func() []string { return p.texts(recorded + "tbody th") }

	assert.Equal(t, []string{"recorded", "role-scheduler"}, p.texts("#load-body h3"))
	assert.Equal(t, []string{"b0", "a1", "control-plane", "a0"}, order())
	assert.Equal(t, []string{"75% 3 of 4", "6% 1 of 16 GiB", "1% 1 of 110"}, p.texts(recorded+"tbody tr:first-child td"))

	p.press("#sort-0-memory", "\r")
	assert.Equal(t, []string{"a1", "b0", "a0", "control-plane"}, order())
	assert.Equal(t, "Memory", p.text(recorded+`[aria-sort="descending"]`))
	p.press("#sort-0-memory", "\r")
	assert.Equal(t, []string{"control-plane", "a0", "b0", "a1"}, order())
	p.press("#sort-0-node", "\r")
	assert.Equal(t, []string{"a0", "a1", "b0", "control-plane"}, order())
}

func TestWhatIfsAreNamedAndTheirNodesMarked(t *testing.T) {
	p := simulateMixed(t, "--drain", "b0", "--taint", "a0:gpu=yes:NoSchedule", "--add-nodes", "a1=1")
	p.screenshot("what-ifs")
	assert.ElementsMatch(t, []string{"--drain b0", "--taint a0:gpu=yes:NoSchedule", "--add-nodes a1=1"}, p.texts("#what-ifs code"))
	assert.Subset(t, p.texts("tr.node th"), []string{"b0--drain", "a0--taint", "a1", "control-plane"})
	assert.Equal(t, 3, p.count("tr.node .what-if"))
	assert.Contains(t, p.texts("tr.node td:nth-child(2)"), "not in this run", "the added node is not in the recorded run")

	assert.Contains(t, p.text("#what-ifs .bad"), "This drain never ends")
	assert.Subset(t, p.texts("#faults-body > :last-child h4"), []string{"1 blocked", "1 blocking budget"})
	assert.Contains(t, p.texts("tr.faulty th"), "b0--drain")
}

func TestTheRecordedRunKeepsItsNodesRoles(t *testing.T) {
	p := simulateMixed(t, "--label", "control-plane:pool=web")
	p.click("tr.faulty .chip.bad")
	assert.Contains(t, p.text("dialog tbody tr:first-child"), "misplaced: the node has no role")

	p.press("dialog tbody tr:first-child button", "\r")
	assert.Equal(t, []string{"Roles: none", "Roles: web"}, p.texts("dialog .in-run p:nth-of-type(3)"))
}

func TestPendingPodsAreNotSaidToMove(t *testing.T) {
	p := open(t, write(t, gitpodReport(t)))
	p.press("#right", "s")
	assert.Equal(t, []string{"16 pending"}, p.texts("#faults-body > :last-child h4"))
	assert.Equal(t, "16 pods would find no node", p.text("#moves h4"))
	assert.NotContains(t, p.text("#moves"), "16 pods would be elsewhere")
	assert.NotContains(t, p.text("#moves"), "(pending)")
}

func TestPreemptionIsDrawn(t *testing.T) {
	p := simulate(t, "-f", cases+"truth/preemption.yaml", "--keep-bound")
	p.screenshot("preemption")
	assert.Equal(t, []string{"filler"}, p.texts("tr.faulty [data-preempted]"))
	assert.Contains(t, p.texts("#faults h4"), "1 preempted")
	assert.Regexp(t, `default/urgent\S* takes room on n2default/filler.*its replacement is pending`, p.text("#faults .card"))
}
