package ranking

// Rule is one rule of the ranking. A later rule only breaks the ties of the earlier ones.
type Rule int

// The rules, in their default order. RuleStockScores is left to the framework's score plugins.
const (
	RuleAttachedVolume Rule = iota + 1
	RuleSoftTaints
	RuleShares
	RulePodAffinity
	RuleNodePreference
	RuleSpread
	RuleOtherRevisions
	RulePack
	RuleStockScores
)

var ruleNames = map[Rule]string{
	RuleAttachedVolume: "attached-volume",
	RuleSoftTaints:     "soft-taints",
	RuleShares:         "shares",
	RulePodAffinity:    "pod-affinity",
	RuleNodePreference: "node-preference",
	RuleSpread:         "spread",
	RuleOtherRevisions: "other-revisions",
	RulePack:           "pack",
	RuleStockScores:    "stock-scores",
}

// String returns the name that messages and the docs use for the rule.
func (r Rule) String() string { return ruleNames[r] }

// Spreads reports whether the rule keeps the pod away from other pods, or near them.
func (r Rule) Spreads() bool { return r == RulePodAffinity || r == RuleSpread }
