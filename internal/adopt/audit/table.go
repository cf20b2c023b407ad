package audit

import (
	"io"
	"path"
	"strings"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

// WriteTable writes the findings by type, each with its fix under it.
func (r *Report) WriteTable(w io.Writer) error {
	var page message.Page
	for _, line := range r.Unchecked {
		page.Line("incomplete: %s", line)
	}
	if len(r.Findings)+len(r.Unchecked) == 0 {
		page.Line("no findings")
	}
	for i, finding := range r.Findings {
		if i == 0 || finding.Type != r.Findings[i-1].Type {
			if i > 0 {
				page.Blank()
			}
			page.Line("%s: %d", finding.Type, r.Summary[finding.Type])
		}
		page.Line("  %s %s", finding.object(), finding.Message)
		// Findings in a row that share a fix, as those that a plan mends do, show it once.
		if next := i + 1; next == len(r.Findings) || r.Findings[next].Fix != finding.Fix || r.Findings[next].Type != finding.Type {
			page.Line("    %s", finding.Fix)
		}
	}
	if len(r.Dependents) > 0 {
		page.Blank()
		page.Line("These workloads need role-scheduler to get new pods. That is not a fault; -o json gives the commands that hand them back:")
		for _, dependent := range r.Dependents {
			page.Line("  %s", dependent.object())
		}
	}
	_, err := page.WriteTo(w)
	return err
}

func (f Finding) object() string {
	return strings.ToLower(f.Kind) + " " + path.Join(f.Namespace, f.Name)
}
