package fault

import "fmt"

// OffShare is a workload that one move would bring closer to its role's shares.
const OffShare Kind = "off-share"

var offShare = workloadCheck{kind: OffShare, find: func(s *Subject) (*Fault, error) {
	sample := &s.Pods[0]
	status, served := s.Shares.Status(sample.Role, sample.Object.Namespace, sample.Identity)
	if !served || !status.Off {
		return nil, nil
	}
	for i, share := range status.Shares {
		if miss := share.Miss(status.Have[i], status.Replicas); miss > 0 {
			return &Fault{
				Amount: miss, Pool: PoolOf(sample.Role, sample.Object.Namespace),
				Message: fmt.Sprintf("the share of %s has %d, not %d", share, status.Have[i], share.Want(status.Replicas)),
			}, nil
		}
	}
	return nil, nil
}}
