package v1alpha1

import (
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
)

var percentage = regexp.MustCompile(limits.PercentagePattern)

func validateShare(share Share, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if share.Nodes == nil {
		errs = append(errs, field.Required(path.Child("nodes"), "select the share's nodes, as in {matchLabels: {KEY: VALUE}}"))
	} else {
		errs = append(errs, validateSelector(*share.Nodes, path.Child("nodes"))...)
	}
	switch {
	case share.AtLeast == nil && share.AtMost == nil:
		errs = append(errs, field.Required(path.Child("atLeast"), limits.OneBoundRule))
	case share.AtLeast != nil && share.AtMost != nil:
		errs = append(errs, field.Forbidden(path.Child("atMost"), limits.OneBoundRule))
	}
	return slices.Concat(errs, validateAmount(share.AtLeast, path.Child("atLeast")), validateAmount(share.AtMost, path.Child("atMost")))
}

func validateAmount(amount *intstr.IntOrString, path *field.Path) field.ErrorList {
	switch {
	case amount == nil:
	case amount.Type == intstr.Int && amount.IntVal < 0:
		return field.ErrorList{field.Invalid(path, amount.IntVal, limits.AmountRule)}
	case amount.Type == intstr.String && !percentage.MatchString(amount.StrVal):
		hint := ""
		if _, err := strconv.ParseUint(amount.StrVal, 10, 31); err == nil {
			hint = "; remove the quotes, or add %"
		}
		return field.ErrorList{field.Invalid(path, amount.StrVal, limits.AmountRule+hint)}
	}
	return nil
}
