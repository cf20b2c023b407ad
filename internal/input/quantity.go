package input

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	// quantityFields are the fields that hold a quantity or a map of them.
	quantityFields = []string{
		"requests", "limits", "allocatable", "capacity", "overhead", "podFixed", "allocatedResources", "sizeLimit",
		"default", "defaultRequest", "min", "max", "maxLimitRequestRatio", "divisor",
	}
	// hugeExponent matches a number that would take hours to parse or round as a quantity.
	hugeExponent = regexp.MustCompile(`^\s*[-+]?[\d.]+[eE][-+]?\d{4,}\s*$`)
)

// mayHaveHugeExponent looks for a value like 1e-999999999. It runs on every object, so it avoids
// regexp, which is slow, and it may also match a hash.
func mayHaveHugeExponent(data []byte) bool {
	digits := 0
	for i, b := range data {
		if b < '0' || b > '9' {
			digits = 0
			continue
		}
		digits++
		if digits == 4 && endsInExponentMark(data[:i-3]) {
			if rest := bytes.TrimLeft(data[i:], "0123456789"); len(rest) > 0 && strings.IndexByte("\",} \n", rest[0]) >= 0 {
				return true
			}
		}
	}
	return false
}

// endsInExponentMark reports whether data ends in the start of a value such as "1.5e-.
func endsInExponentMark(data []byte) bool {
	data = bytes.TrimRight(data, "+-")
	if len(data) == 0 || data[len(data)-1] != 'e' && data[len(data)-1] != 'E' {
		return false
	}
	before := bytes.TrimRight(data[:len(data)-1], "0123456789.+-")
	return len(before) > 0 && len(before) < len(data)-1 && strings.IndexByte("\": ", before[len(before)-1]) >= 0
}

// findBadQuantity names the field of a bad quantity, which the decoder does not. For a whole
// object, path is nil and isQuantity is false.
func findBadQuantity(path *field.Path, value gjson.Result, isQuantity bool) error {
	switch {
	case value.IsObject():
		for key, child := range value.ForEach {
			if key.Str == "metadata" || key.Str == "nodeSelector" || key.Str == "matchLabels" {
				continue
			}
			if err := findBadQuantity(path.Child(key.Str), child, isQuantity || slices.Contains(quantityFields, key.Str)); err != nil {
				return err
			}
		}
	case value.IsArray():
		for i, item := range value.Array() {
			if err := findBadQuantity(path.Index(i), item, false); err != nil {
				return err
			}
		}
	case isQuantity && value.Type != gjson.Null:
		if text := strings.Trim(value.Raw, `"`); !isValidQuantity(text) {
			return fmt.Errorf("%s: %q is not a quantity such as 500m, 2 or 16Gi", path, text)
		}
	}
	return nil
}

func isValidQuantity(value string) bool {
	if hugeExponent.MatchString(value) {
		return false
	}
	_, err := resource.ParseQuantity(strings.TrimSpace(value))
	return err == nil
}

// validateResources refuses amounts that would wrap around in the scheduler's 64-bit sums.
func validateResources(resources corev1.ResourceList, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for name, quantity := range resources {
		most := float64(math.MaxInt64)
		if name == corev1.ResourceCPU {
			most /= 1000
		}
		switch amount := quantity.AsApproximateFloat64(); {
		case amount < 0:
			errs = append(errs, field.Invalid(path.Key(string(name)), quantity.String(), "must not be negative"))
		case amount >= most:
			errs = append(errs, field.Invalid(path.Key(string(name)), quantity.String(), "is too large"))
		}
	}
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	return errs
}
