package fault

import (
	"fmt"
	"strings"
)

// OffShare is a workload with a share that does not hold, unless an earlier share overrules that one.
const OffShare Kind = "off-share"

var offShare = workloadCheck{kind: OffShare, find: func(s *Subject) (*Fault, error) {
	sample := &s.Pods[0]
	status, served := s.Shares.Status(sample.Role, sample.Object.Namespace, sample.Identity)
	if !served || !status.Off {
		return nil, nil
	}
	found := &Fault{Pool: PoolOf(sample.Role, sample.Object.Namespace)}
	var missed []string
	for i, share := range status.Shares {
		if miss := share.Miss(status.Have[i], status.Replicas); miss > 0 {
			found.Amount = min(found.Amount+miss, status.Replicas)
			missed = append(missed, fmt.Sprintf("the share of %s has %d, not %d", share, status.Have[i], share.Want(status.Replicas)))
		}
	}
	found.Message = strings.Join(missed, "; ")
	return found, nil
}}
