package fault

// Misplaced is a pod on a node without its role.
const Misplaced Kind = "misplaced"

var misplaced = podCheck{
	kind: Misplaced, ofPlace: true,
	holds:    func(p *Pod) bool { return p.Node != nil && p.Role != nil && !p.Role.HasNode(p.Node) },
	describe: func(p *Pod) string { return p.Node.Name + " lacks role " + p.Role.Name },
}
