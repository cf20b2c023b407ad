package fault

// Uneven is a workload with a replica that would be better spread on another node.
const Uneven Kind = "uneven"

var uneven = workloadCheck{kind: Uneven, find: func(s *Subject) (*Fault, error) {
	if s.IsEven == nil {
		return nil, nil
	}
	if even, err := s.IsEven(); even || err != nil {
		return nil, err
	}
	return &Fault{Message: "a replica would be better placed on another node"}, nil
}}
