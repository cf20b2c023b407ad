// Package report holds the JSON types of the simulator's answers. It computes nothing, so a program
// can read a report without linking the scheduler.
package report

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

// Input sums up what was simulated.
type Input struct {
	Nodes int `json:"nodes"`
	// Pods counts unfinished pods after manifests are expanded.
	Pods     int      `json:"pods"`
	Warnings []string `json:"warnings"`
	// Skipped counts, by kind, the objects that are not read.
	Skipped map[string]int `json:"skipped,omitempty"`
	// SkippedFiles counts the files of folders and archives that do not bear on scheduling.
	SkippedFiles int `json:"skippedFiles,omitempty"`
	// WhatIfs holds the changes that were made to the input, in order. The recorded run has none of them.
	WhatIfs []WhatIf `json:"whatIfs,omitempty"`
}

// WhatIf is a change that the options make to the input.
type WhatIf struct {
	// Flag and Value give it as the command line does, such as "--drain" and "pool=old".
	Flag  string `json:"flag"`
	Value string `json:"value"`
	// Nodes names the nodes that it adds or changes.
	Nodes []string `json:"nodes,omitempty"`
}

func (w WhatIf) String() string { return w.Flag + " " + w.Value }

// TypeMeta returns the apiVersion and kind that each report starts with.
func TypeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: kind}
}
