package ranking

// Rule is one rule of the ranking. A later rule only breaks the ties of the earlier ones.
type Rule int

// The rules, in their default order. RuleStockScores is left to the framework's score plugins.
const (
	RuleSoftTaints Rule = iota + 1
	RuleShares
	RulePodAffinity
	RuleNodePreference
	RuleSpread
	RuleOtherRevisions
	RuleStockScores
)

var rules = map[Rule]struct {
	name string
	line int
}{
	RuleSoftTaints:     {"soft-taints", 1},
	RuleShares:         {"shares", 3},
	RulePodAffinity:    {"pod-affinity", 2},
	RuleNodePreference: {"node-preference", 3},
	RuleSpread:         {"spread", 4},
	RuleOtherRevisions: {"other-revisions", 5},
	RuleStockScores:    {"stock-scores", 6},
}

// String returns the name that messages and the docs use for the rule.
func (r Rule) String() string { return rules[r].name }

// Line returns the rule's number in JSON reports. The numbers are released, so they do not
// change when a rule is added.
func (r Rule) Line() int { return rules[r].line }

// Spreads reports whether the rule keeps the pod away from other pods, or near them.
func (r Rule) Spreads() bool { return r == RulePodAffinity || r == RuleSpread }
