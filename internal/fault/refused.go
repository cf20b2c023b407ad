package fault

// Refused is a pod that a ResourceQuota would not let be created.
const Refused Kind = "refused"

var refused = podCheck{
	kind:     Refused,
	holds:    func(p *Pod) bool { return p.Refused },
	describe: func(p *Pod) string { return p.WhyPending },
}
