package fault

// Unenforced is a pod whose role a live cluster would ignore.
const Unenforced Kind = "unenforced"

var unenforced = podCheck{
	kind: Unenforced,
	holds: func(p *Pod) bool {
		return p.Role != nil && !p.SpecUnknown && !p.Role.EnforcedOn(p.Object, p.Identity.Kind, p.Template)
	},
	describe: func(p *Pod) string {
		return "the cluster ignores role " + p.Role.Name + " until the pods name role-scheduler, or get its rules"
	},
}
