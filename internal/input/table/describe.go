package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	describedName  = regexp.MustCompile(`^\s*Name:\s+(\S+)\s*$`)
	describedRoles = regexp.MustCompile(`^\s*Roles?:(\s|$)`)
	sectionTitle   = regexp.MustCompile(`^([A-Z][A-Za-z -]*):(\s.*)?$`)
	podTotal       = regexp.MustCompile(`^\((\d+) in total\)`)
	percentage     = regexp.MustCompile(`\(-?\d+%\)`)
	// plainQuantity leaves out long exponents, which can take hours to parse.
	plainQuantity = regexp.MustCompile(`^[\d.]{1,30}([A-Za-z]{1,2}|[eE][-+]?\d{1,2})?$`)
)

// description is one node in the output of kubectl describe nodes, while it is being read.
type description struct {
	node *corev1.Node
	// line and indent are those of the node's name.
	line, indent int
	section      string
	hasTaints    bool
	// listedPods is the number that the title of the list of pods gives.
	listedPods int
	pods       []Row
}

// describedNode returns the name of the node whose description starts with these two lines, or "".
func describedNode(first, second string) string {
	if !strings.Contains(second, "Role") || !describedRoles.MatchString(second) {
		return ""
	}
	match := describedName.FindStringSubmatch(first)
	if match == nil || !isName(match[1]) {
		return ""
	}
	return match[1]
}

func newDescription(name string, line, indent int) *description {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	node.Status.Capacity, node.Status.Allocatable = corev1.ResourceList{}, corev1.ResourceList{}
	return &description{node: node, line: line, indent: indent}
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// endsAt reports whether the line is a table's, a command or a fence.
func (d *description) endsAt(line string) bool {
	if indentOf(line) > d.indent {
		return false
	}
	// The rule under a list's titles looks like decoration once a paste has lost its indent.
	return startsTable(splitCells(line)) || decoration.MatchString(line) && strings.Trim(line, "- \t") != ""
}

func (d *description) readLine(line string, number int) error {
	text := strings.TrimSpace(line)
	if match := sectionTitle.FindStringSubmatch(text); match != nil && indentOf(line) <= d.indent {
		d.section, text = match[1], strings.TrimSpace(match[2])
		d.hasTaints = d.hasTaints || d.section == "Taints"
	}
	if valueOf(text) == "" {
		return nil
	}
	switch d.section {
	case "Labels":
		key, value, _ := strings.Cut(text, "=")
		d.node.Labels[key] = value
	case "Taints":
		return d.readTaint(text)
	case "Unschedulable":
		d.node.Spec.Unschedulable = d.node.Spec.Unschedulable || strings.EqualFold(text, "true")
	case "Conditions":
		d.readCondition(strings.Fields(text))
	case "Capacity":
		return readResource(d.node.Status.Capacity, text)
	case "Allocatable":
		return readResource(d.node.Status.Allocatable, text)
	case "Non-terminated Pods":
		d.readPod(text, number)
	}
	return nil
}

func (d *description) readTaint(text string) error {
	pair, effect, found := strings.Cut(text, ":")
	if !found {
		return fmt.Errorf("node %s: expected a taint such as key=value:NoSchedule", d.node.Name)
	}
	key, value, _ := strings.Cut(pair, "=")
	d.node.Spec.Taints = append(d.node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	return nil
}

func (d *description) readCondition(cells []string) {
	if len(cells) >= 2 && (cells[1] == "True" || cells[1] == "False" || cells[1] == "Unknown") {
		condition := corev1.NodeCondition{Type: corev1.NodeConditionType(cells[0]), Status: corev1.ConditionStatus(cells[1])}
		d.node.Status.Conditions = append(d.node.Status.Conditions, condition)
	}
}

func readResource(into corev1.ResourceList, text string) error {
	name, amount, found := strings.Cut(text, ":")
	if !found || strings.Contains(name, " ") {
		return nil // Other text may follow a description that was pasted in part.
	}
	quantity, ok := parseQuantity(strings.TrimSpace(amount))
	if !ok {
		return fmt.Errorf("the amount of %q is not a quantity such as 500m, 2 or 16Gi", name)
	}
	into[corev1.ResourceName(name)] = quantity
	return nil
}

func parseQuantity(text string) (resource.Quantity, bool) {
	if !plainQuantity.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

// readPod passes over what is not a whole row. The count in the list's title shows if one is lost.
func (d *description) readPod(text string, number int) {
	if match := podTotal.FindStringSubmatch(text); match != nil {
		d.listedPods, _ = strconv.Atoi(match[1]) // Out of range, it gives the largest number.
		return
	}
	const amounts = 4
	cells := strings.Fields(percentage.ReplaceAllString(text, " "))
	if len(cells) < 2+amounts || strings.Count(text, "%)") != amounts || !isNamespace(cells[0]) || !isName(cells[1]) {
		return
	}
	resources := &corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for i, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		request, hasRequest := parseQuantity(cells[2+2*i])
		limit, hasLimit := parseQuantity(cells[3+2*i])
		if !hasRequest || !hasLimit {
			return
		}
		// Beside a limit, a request of 0 must stay, or it would default to the limit.
		if !request.IsZero() || !limit.IsZero() {
			resources.Requests[name] = request
		}
		if !limit.IsZero() {
			resources.Limits[name] = limit
		}
	}
	pod := &podCells{namespace: cells[0], name: cells[1], node: d.node.Name, resources: resources}
	d.pods = append(d.pods, Row{Line: number, pod: pod, Described: true})
}

func (d *description) rows() []Row {
	if !d.hasTaints {
		return []Row{{Line: d.line, Skipped: fmt.Sprintf("the description of node %q ends before its taints", d.node.Name)}}
	}
	rows := append([]Row{{Line: d.line, Node: d.node, Described: true, AllLabels: true}}, d.pods...)
	if len(d.pods) < d.listedPods {
		rows = append(rows, Row{Line: d.line, Skipped: fmt.Sprintf("some pods of node %q are cut off or missing from its list", d.node.Name)})
	}
	return rows
}
