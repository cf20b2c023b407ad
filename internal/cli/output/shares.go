package output

import (
	"strconv"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/report"
)

var shareHeader = []string{"WORKLOAD", "SHARE", "HAVE", "WANT"}

// shareRows lists the shares of the workloads that are off them, or of those that are not.
func shareRows(run *report.RunReport, off bool) [][]string {
	var rows [][]string
	for _, w := range run.Workloads {
		for _, share := range w.Shares {
			if w.OffShare == off {
				rows = append(rows, []string{w.Namespace + "/" + w.Name, share.Share, strconv.Itoa(share.Have), strconv.Itoa(share.Want)})
			}
		}
	}
	return rows
}

func writeShares(page *message.Page, run *report.RunReport) {
	section(page, run.Name+": shares that hold, or that an earlier one overrules", shareHeader, shareRows(run, false))
}
