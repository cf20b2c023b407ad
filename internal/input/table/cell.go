package table

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	none = "<none>"
	// leadingCells is how many columns, from NAME on, both kinds of table always have.
	leadingCells = 5
)

var (
	fraction = regexp.MustCompile(`^\d+/\d+$`)
	age      = regexp.MustCompile(`^((\d+[smhdy])+|<unknown>|<invalid>)$`)
	// objectName allows what anonymising a table puts in names: capitals, underscores and stars.
	objectName = regexp.MustCompile(`^[A-Za-z0-9][\w.*-]*$`)
)

func isFraction(cell string) bool { return strings.Contains(cell, "/") && fraction.MatchString(cell) }

func isName(cell string) bool {
	return len(cell) <= validation.DNS1123SubdomainMaxLength && objectName.MatchString(cell)
}

func isNamespace(cell string) bool { return len(validation.IsDNS1123Label(cell)) == 0 }

func isNumber(cell string) bool { return cell != "" && strings.Trim(cell, "0123456789") == "" }

func isLabels(cell string) bool { return strings.Index(cell, "=") > 0 }

func valueOf(cell string) string {
	if cell == none {
		return ""
	}
	return cell
}

func parseLabels(cell string) map[string]string {
	labels := map[string]string{}
	for pair := range strings.SplitSeq(cell, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok && key != "" {
			labels[key] = value
		}
	}
	return labels
}
