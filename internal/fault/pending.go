package fault

// Pending is a pod that has no node.
const Pending Kind = "pending"

var pending = podCheck{
	kind:     Pending,
	holds:    func(p *Pod) bool { return p.Object.Spec.NodeName == "" && !p.Refused },
	describe: func(p *Pod) string { return p.WhyPending },
}
