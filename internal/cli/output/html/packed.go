package html

import "github.com/role-scheduler/role-scheduler/internal/report"

// The report in the form that the page carries. assets/data.js has the same types.

// text is a position in packed.Texts. Zero is the empty text.
type text int

// state tells what became of a pod in one run. assets/model.js has the same bits.
type state int

const (
	alive state = 1 << iota
	moved
	misplaced
	intruder
	unenforced
	landed
	blocked
	unchecked
	// evicted is a pod that has left its node, and found no other.
	evicted
)

// packed is a report that holds each text once, and each pod once for all runs.
type packed struct {
	Texts        []string       `json:"texts"`
	PodCount     int            `json:"podCount"`
	Skipped      int            `json:"skipped"`
	SkippedFiles int            `json:"skippedFiles"`
	Afresh       bool           `json:"afresh"`
	Warnings     []text         `json:"warnings"`
	WhatIfs      []packedWhatIf `json:"whatIfs,omitempty"`
	Nodes        []packedNode   `json:"nodes"`
	Pods         podColumns     `json:"pods"`
	Runs         []packedRun    `json:"runs"`
}

type packedNode struct {
	Name         text   `json:"name"`
	Pool         text   `json:"pool"`
	Zone         text   `json:"zone"`
	CapacityType text   `json:"capacityType,omitempty"`
	Roles        []text `json:"roles,omitempty"`
	Taints       []text `json:"taints,omitempty"`
}

type packedWhatIf struct {
	Words text   `json:"words"`
	Drain bool   `json:"drain,omitempty"`
	Nodes []text `json:"nodes,omitempty"`
}

// packedLoad is a node as one run has it.
type packedLoad struct {
	packedNode
	CPU             report.Usage `json:"cpu"`
	Memory          report.Usage `json:"memory"`
	Pods            report.Usage `json:"pods"`
	UnknownRequests int          `json:"unknownRequests,omitempty"`
}

// podColumns is indexed by pod.
type podColumns struct {
	Namespace []text `json:"namespace,omitempty"`
	Name      []text `json:"name,omitempty"`
	Workload  []text `json:"workload,omitempty"`
	Role      []text `json:"role,omitempty"`
	From      []text `json:"from,omitempty"`
}

type packedRun struct {
	Name    text           `json:"name"`
	Latency report.Latency `json:"latency"`
	// State, Node and Reason are indexed by pod. They end before the pods that later runs bring.
	State       []state            `json:"state"`
	Node        []text             `json:"node"`
	Reason      map[int]text       `json:"reason"`
	Workloads   []packedWorkload   `json:"workloads,omitempty"`
	Budgets     []packedBudget     `json:"budgets,omitempty"`
	Nodes       []packedLoad       `json:"nodes,omitempty"`
	Preemptions []packedPreemption `json:"preemptions,omitempty"`
}

type packedPreemption struct {
	// Pod is the victim's position in the columns.
	Pod       int    `json:"pod"`
	Node      text   `json:"node"`
	By        text   `json:"by"`
	Budgets   []text `json:"budgets,omitempty"`
	Successor text   `json:"successor"`
	Gone      bool   `json:"gone,omitempty"`
}

type packedWorkload struct {
	Namespace text  `json:"namespace"`
	Name      text  `json:"name"`
	Kind      text  `json:"kind"`
	Uneven    bool  `json:"uneven,omitempty"`
	PerNode   []int `json:"perNode"`
	PerZone   []int `json:"perZone"`
	// Zones gives the replicas of each zone in words.
	Zones   text   `json:"zones,omitempty"`
	Budgets []text `json:"budgets,omitempty"`

	Shares   []packedShare `json:"shares,omitempty"`
	OffShare bool          `json:"offShare,omitempty"`
	Refused  int           `json:"refused,omitempty"`
	Refusal  text          `json:"refusal,omitempty"`
	PooledBy text          `json:"pooledBy,omitempty"`
}

type packedShare struct {
	Share text `json:"share"`
	Have  int  `json:"have"`
	Want  int  `json:"want"`
	Holds bool `json:"holds"`
}

type packedBudget struct {
	Namespace text `json:"namespace"`
	Name      text `json:"name"`
	Allowed   int  `json:"allowed"`
	Evicted   int  `json:"evicted"`
	ForGood   bool `json:"forGood"`
	Overlaps  bool `json:"overlaps,omitempty"`
}
