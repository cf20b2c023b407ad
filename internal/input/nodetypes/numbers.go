package nodetypes

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/role-scheduler/role-scheduler/internal/cluster"
)

var (
	numberWithUnit = regexp.MustCompile(`^(\d{0,15}[.,]?\d{1,18}(?:[eE][+-]\d\d?)?)\s*([a-zA-Z]*)$`)
	// thousandsOrDecimals reads as 1234 in some countries, and as a little over 1 in others.
	thousandsOrDecimals = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
	// groupedByPoint is how some countries write 32768.
	groupedByPoint = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
	notAnHour      = regexp.MustCompile(`(?i)\b(mo|mon|month(ly)?|y|yr|year(ly)?|annual|week(ly)?|day|daily|min|minute|s|sec|second)\b`)
	currency       = regexp.MustCompile(`^(\p{Sc}|US\$|[A-Z]{3})\s*|\s*(\p{Sc}|[A-Z]{3})$`)

	byteUnits = map[string]string{
		"ki": "Ki", "kib": "Ki", "mi": "Mi", "mib": "Mi", "gi": "Gi", "gib": "Gi", "ti": "Ti", "tib": "Ti",
		"kb": "k", "mb": "M", "g": "G", "gb": "G", "t": "T", "tb": "T",
	}
)

func splitNumber(cell string) (number, unit string, err error) {
	parts := numberWithUnit.FindStringSubmatch(cell)
	switch {
	case parts == nil:
		return "", "", fmt.Errorf("%q is not a number of 0 or more, written with no separator for thousands", cell)
	case thousandsOrDecimals.MatchString(parts[1]):
		return "", "", fmt.Errorf("the comma in %q may mark thousands or decimals; leave it out, or write a point", cell)
	}
	return strings.Replace(parts[1], ",", ".", 1), parts[2], nil
}

func (c column) parsePrice(cell string) (float64, error) {
	if notAnHour.MatchString(c.unit) {
		return 0, fmt.Errorf("the title says %q; give the price of an hour", c.unit)
	}
	number, unit, err := splitNumber(currency.ReplaceAllString(cell, ""))
	if err != nil {
		return 0, err
	}
	price, err := strconv.ParseFloat(number, 64)
	if err != nil || unit != "" || price <= 0 || price > cluster.MaxPrice {
		return 0, fmt.Errorf("%q is not a price above 0", cell)
	}
	return price, nil
}

func (c column) parseAmount(cell string) (resource.Quantity, error) {
	number, unit, err := splitNumber(cell)
	if err != nil {
		return resource.Quantity{}, err
	}
	unit = cmp.Or(unit, c.unit)
	isBytes := c.name == columnMemory || c.name == string(corev1.ResourceEphemeralStorage) || strings.HasPrefix(c.name, corev1.ResourceHugePagesPrefix)
	switch lower := strings.ToLower(unit); {
	case isBytes && unit == "M":
	case isBytes && byteUnits[lower] != "":
		unit = byteUnits[lower]
	case isBytes:
		return resource.Quantity{}, fmt.Errorf("%q needs a unit, such as %sGi", cell, number)
	case c.name == columnCPU && (lower == "m" || lower == "millicores"):
		unit = "m"
	case slices.Contains([]string{"", "cores", "vcpu", "vcpus"}, lower):
		unit = ""
	default:
		return resource.Quantity{}, fmt.Errorf("%q has a unit that is not known", cell)
	}
	if slices.Contains([]string{"m", "k", "Ki", "M", "Mi"}, unit) && groupedByPoint.MatchString(number) {
		return resource.Quantity{}, fmt.Errorf("the point in %q may mark thousands or decimals; leave it out", cell)
	}
	if value, err := strconv.ParseFloat(number, 64); err == nil && strings.ContainsAny(number, "eE") {
		// A quantity takes an exponent or a unit, but not both.
		number = strconv.FormatFloat(value, 'f', -1, 64)
	}
	amount, err := resource.ParseQuantity(number + unit)
	if err == nil && (amount.AsApproximateFloat64() > 1e15 || amount.IsZero() && slices.Contains(requiredColumns, c.name)) {
		err = fmt.Errorf("no node has %s", cell)
	}
	return amount, err
}
