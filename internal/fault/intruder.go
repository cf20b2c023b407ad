package fault

// Intruder is a pod that is not misplaced, on a dedicated node that would refuse it.
const Intruder Kind = "intruder"

var intruder = podCheck{
	kind: Intruder, ofPlace: true,
	holds: func(p *Pod) bool {
		return p.Node != nil && p.Policies.Excluder(p.Node, p.Role, p.Identity) != nil && !misplaced.holds(p)
	},
	describe: func(p *Pod) string {
		return p.Node.Name + " is dedicated to role " + p.Policies.DedicatedTo(p.Node).Name
	},
}
