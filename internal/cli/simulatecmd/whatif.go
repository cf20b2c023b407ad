package simulatecmd

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/kubernetes/pkg/util/taints"

	"github.com/role-scheduler/role-scheduler/internal/input/limits"
	"github.com/role-scheduler/role-scheduler/internal/sim/whatif"
)

func parseAll[T any](flag string, texts []string, parse func(string) (T, error), into *[]T) error {
	var errs []error
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s %q: %w", flag, text, err))
		}
		*into = append(*into, value)
	}
	return errors.Join(errs...)
}

// parseCount splits NAME=COUNT at the last equals sign, since a selector or a file's name may hold one.
// It takes a colon too, which is how --label and --taint end their NODES.
func parseCount(text, form string, limit int) (string, int, error) {
	i := strings.LastIndexAny(text, "=:")
	count, err := strconv.Atoi(text[i+1:])
	switch {
	case count > limit:
		return "", 0, fmt.Errorf("the number is over the limit of %d", limit)
	case i < 1 || err != nil || count < 0:
		return "", 0, fmt.Errorf("want %s, with a whole number of 0 or more", form)
	}
	return text[:i], count, nil
}

func parseAddition(text string) (whatif.NodeAddition, error) {
	like, count, err := parseCount(text, "NODES=COUNT", limits.Nodes)
	return whatif.NodeAddition{Like: like, Count: count}, err
}

func parseScale(text string) (whatif.Scale, error) {
	workload, replicas, err := parseCount(text, "WORKLOAD=N", limits.Pods)
	return whatif.Scale{Workload: workload, Replicas: replicas}, err
}

func parseLabel(text string) (change whatif.LabelChange, err error) {
	nodes, label, _ := strings.Cut(text, ":")
	key, value, sets := strings.Cut(label, "=")
	change.Nodes, change.Key, change.Value = nodes, key, value
	if !sets {
		change.Key, change.Remove = strings.CutSuffix(key, "-")
	}
	if nodes == "" || !sets && !change.Remove {
		return change, errors.New("want NODES:KEY=VALUE or NODES:KEY-")
	}
	if problems := append(validation.IsQualifiedName(change.Key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
		return change, errors.New(strings.Join(problems, "; "))
	}
	return change, nil
}

func parseTaint(text string) (whatif.TaintChange, error) {
	const form = "want NODES:KEY=VALUE:EFFECT or NODES:KEY-, where EFFECT is NoSchedule, PreferNoSchedule or NoExecute"
	nodes, taint, _ := strings.Cut(text, ":")
	if nodes == "" || taint == "" {
		return whatif.TaintChange{}, errors.New(form)
	}
	added, removed, err := taints.ParseTaints([]string{taint})
	if err != nil {
		return whatif.TaintChange{}, fmt.Errorf("%w; %s", err, form)
	}
	return whatif.TaintChange{Nodes: nodes, Taint: append(added, removed...)[0], Remove: len(removed) > 0}, nil
}
