package main

import (
	"fmt"
	"math"

	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
)

// Patterns check strings wherever they can, since only CEL rules count against the cost budget.
const (
	labelName   = `[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`
	dnsLabel    = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	dnsLength   = 253
	labelLength = 63
)

var policy = property("spec",
	property("namespaces", list(limits.Namespaces, text(limits.NamespaceLength, limits.NamespacePattern))),
	property("roles", list(limits.Roles, role)),
	property("rebalance",
		// CEL reads a duration with the function that Go's decoder uses.
		property("settle", rule("", "duration(self) >= duration('0s')", limits.SettleRule)),
		property("maxInFlight", func(s *schema) { s.Maximum = new(float64(limits.InFlight)) }),
	),
)

var role = all(
	property("name", labelValue),
	property("workloads", list(limits.Workloads, text(limits.WorkloadLength, limits.WorkloadPattern))),
	property("podSelector", selector),
	property("nodeSelectors", list(limits.Selectors, selector)),
	property("tolerations", list(limits.Tolerations, toleration)),
	property("spreadOver", list(limits.SpreadKeys, labelKey)),
	property("prefer", list(limits.Selectors, selector)),
	property("shares", list(limits.Shares, share)),
)

var share = all(
	property("nodes", selector),
	property("atLeast", amount),
	property("atMost", amount),
	rule(".atLeast", "has(self.atLeast) || has(self.atMost)", limits.OneBoundRule),
	rule(".atMost", "!has(self.atLeast) || !has(self.atMost)", limits.OneBoundRule),
)

// amount is a number or a text. Each keyword applies to only one of the two.
func amount(s *schema) {
	s.Minimum, s.Maximum = new(0.0), new(float64(math.MaxInt32))
	text(len("100%"), limits.PercentagePattern)(s)
}

var selector = all(
	property("matchLabels",
		mapping(limits.Requirements, labelValue),
		rule("", "self.all(key, !format.qualifiedName().validate(key).hasValue())", "every key must be a valid label key"),
	),
	property("matchExpressions", list(limits.Requirements, requirement)),
)

var requirement = all(
	property("key", labelKey),
	property("operator", oneOf("In", "NotIn", "Exists", "DoesNotExist")),
	property("values", list(limits.Values, labelValue)),
	rule(".values", "(self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)",
		"In and NotIn need values; Exists and DoesNotExist take none"),
)

var toleration = all(
	required("key"),
	property("key",
		description("The key of the taint to tolerate."),
		labelKey,
		rule("", fmt.Sprintf("!self.startsWith(%q)", limits.ReservedTaintPrefix),
			"a role may not tolerate a "+limits.ReservedTaintPrefix+" taint; put this toleration on the pod"),
	),
	property("operator",
		description("Equal, the default, matches the taint's value; Exists matches any value."),
		oneOf("", "Equal", "Exists"),
	),
	property("value", labelValue),
	property("effect", oneOf("", "NoSchedule", "PreferNoSchedule", "NoExecute")),
	rule(".value", "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || self.value == ''",
		"operator Exists takes no value; remove it or use Equal"),
	rule(".effect", "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')",
		"must be NoExecute where tolerationSeconds is set"),
)

var labelValue = text(labelLength, `^(`+labelName+`)?$`)

var labelKey = all(
	text(dnsLength+len("/")+labelLength, `^(`+dnsLabel+`(\.`+dnsLabel+`)*/)?`+labelName+`$`),
	alsoMatches(fmt.Sprintf(`^([^/]{0,%d}/)?[^/]*$`, dnsLength)),
)
