package v1alpha1

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/role-scheduler/role-scheduler/internal/message"
	"github.com/role-scheduler/role-scheduler/internal/policy/limits"
)

var (
	namespaceGlob = globForm{
		pattern: regexp.MustCompile(limits.NamespacePattern), maxLength: limits.NamespaceLength,
		rule: "must be a namespace's name or a * glob: lower-case letters, digits, '*' and inner '-'",
	}
	workloadGlob = globForm{
		pattern: regexp.MustCompile(limits.WorkloadPattern), maxLength: limits.WorkloadLength,
		rule: "must be a workload's name or a * glob: a lower-case letter, digit or '*', then those, '-' or '.'",
	}
)

// Validate returns everything that is wrong with the policy, in a fixed order. The CRD refuses
// the same policies.
func (p *RolePolicy) Validate() field.ErrorList {
	return append(validateMetadata(&p.ObjectMeta, field.NewPath("metadata")), p.Spec.validate(field.NewPath("spec"))...)
}

// validateMetadata checks what an author writes. It ignores a namespace, as the API server does.
func validateMetadata(meta *metav1.ObjectMeta, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if meta.Name == "" {
		errs = append(errs, field.Required(path.Child("name"), "name the policy"))
	} else if len(apivalidation.NameIsDNSSubdomain(meta.Name, false)) > 0 {
		errs = append(errs, field.Invalid(path.Child("name"), meta.Name,
			"must be at most 253 lower-case letters, digits, '-' or '.', with a letter or digit at each end and around each '.'"))
	}
	errs = append(errs, validateLabels(meta.Labels, path.Child("labels"))...)
	annotations := apivalidation.ValidateAnnotations(meta.Annotations, path.Child("annotations"))
	slices.SortFunc(annotations, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return append(errs, annotations...)
}

func (s *RolePolicySpec) validate(path *field.Path) field.ErrorList {
	errs := validateEach(s.Namespaces, limits.Namespaces, path.Child("namespaces"), namespaceGlob.validate)
	if len(s.Namespaces) == 0 {
		errs = append(errs, field.Required(path.Child("namespaces"), `list the namespaces that the policy serves, or ["*"] for all but kube-system`))
	}
	errs = append(errs, s.Rebalance.validate(path.Child("rebalance"))...)
	names := sets.New[string]()
	return append(errs, validateEach(s.Roles, limits.Roles, path.Child("roles"), func(role Role, path *field.Path) field.ErrorList {
		return append(validateRoleName(role.Name, names, path.Child("name")), role.validate(path)...)
	})...)
}

func validateRoleName(name string, seen sets.Set[string], path *field.Path) field.ErrorList {
	if name == "" {
		return field.ErrorList{field.Required(path, "name the role")}
	}
	return append(validateLabelValue(name, path), validateUnique(name, seen, path)...)
}

func (r *Role) validate(path *field.Path) field.ErrorList {
	errs := validateEach(r.Workloads, limits.Workloads, path.Child("workloads"), workloadGlob.validate)
	if r.PodSelector != nil {
		errs = append(errs, validateSelector(*r.PodSelector, path.Child("podSelector"))...)
	}
	if r.Dedicated && len(r.NodeSelectors) == 0 {
		errs = append(errs, field.Required(path.Child("nodeSelectors"), "a dedicated role needs nodeSelectors"))
	}
	if r.SpreadScope != "" {
		errs = append(errs, validateOneOf(r.SpreadScope, path.Child("spreadScope"), SpreadScopeWorkload, SpreadScopeRole)...)
	}
	keys := sets.New[string]()
	return slices.Concat(errs,
		validateEach(r.NodeSelectors, limits.Selectors, path.Child("nodeSelectors"), validateSelector),
		validateEach(r.Tolerations, limits.Tolerations, path.Child("tolerations"), validateToleration),
		validateEach(r.SpreadOver, limits.SpreadKeys, path.Child("spreadOver"), func(key string, path *field.Path) field.ErrorList {
			return append(validateLabelKey(key, path), validateUnique(key, keys, path)...)
		}),
		validateEach(r.Prefer, limits.Selectors, path.Child("prefer"), validateSelector),
		validateEach(r.Shares, limits.Shares, path.Child("shares"), validateShare),
	)
}

func validateToleration(toleration corev1.Toleration, path *field.Path) field.ErrorList {
	errs := validateTaintKey(toleration.Key, path.Child("key"))
	if toleration.Operator != "" {
		errs = append(errs, validateOneOf(toleration.Operator, path.Child("operator"), corev1.TolerationOpEqual, corev1.TolerationOpExists)...)
	}
	if toleration.Operator == corev1.TolerationOpExists && toleration.Value != "" {
		errs = append(errs, field.Forbidden(path.Child("value"), "operator Exists takes no value; remove it or use Equal"))
	} else {
		errs = append(errs, validateLabelValue(toleration.Value, path.Child("value"))...)
	}
	if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
		return append(errs, field.Invalid(path.Child("effect"), string(toleration.Effect), "must be NoExecute where tolerationSeconds is set"))
	}
	if toleration.Effect != "" {
		errs = append(errs, validateOneOf(toleration.Effect, path.Child("effect"),
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)...)
	}
	return errs
}

func validateTaintKey(key string, path *field.Path) field.ErrorList {
	switch {
	case key == "":
		return field.ErrorList{field.Required(path, "name the taint's key; a role may not tolerate every taint")}
	case strings.HasPrefix(key, limits.ReservedTaintPrefix):
		return field.ErrorList{field.Invalid(path, key, "a role may not tolerate a "+limits.ReservedTaintPrefix+" taint; put this toleration on the pod")}
	}
	return validateLabelKey(key, path)
}

// globForm is what a name or * glob must look like.
type globForm struct {
	pattern   *regexp.Regexp
	maxLength int
	rule      string
}

func (f globForm) validate(glob string, path *field.Path) field.ErrorList {
	switch {
	case !f.pattern.MatchString(glob):
		return field.ErrorList{field.Invalid(path, glob, f.rule+f.hint(glob))}
	case len(glob) > f.maxLength:
		return field.ErrorList{field.TooLong(path, glob, f.maxLength)}
	}
	return nil
}

// hint corrects the usual mistakes: capitals, a regular expression, kubectl's KIND/NAME, a comma-separated list.
func (f globForm) hint(glob string) string {
	if strings.Contains(glob, ",") {
		return "; give each name an item of its own"
	}
	name := strings.TrimSpace(glob[strings.LastIndex(glob, "/")+1:])
	meant := strings.ToLower(strings.NewReplacer(".*", "*", "^", "", "$", "", "_", "-").Replace(name))
	if !f.pattern.MatchString(meant) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", meant)
}

func validateEach[T any](items []T, most int, path *field.Path, validate func(T, *field.Path) field.ErrorList) field.ErrorList {
	var errs field.ErrorList
	if len(items) > most {
		errs = append(errs, field.TooMany(path, len(items), most))
	}
	for i, item := range items {
		errs = append(errs, validate(item, path.Index(i))...)
	}
	return errs
}

func validateUnique(value string, seen sets.Set[string], path *field.Path) field.ErrorList {
	if seen.Has(value) {
		return field.ErrorList{field.Duplicate(path, value)}
	}
	seen.Insert(value)
	return nil
}

func validateOneOf[T ~string](value T, path *field.Path, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	words := make([]string, len(allowed))
	for i, word := range allowed {
		words[i] = string(word)
	}
	err := field.NotSupported(path, string(value), words)
	err.Detail += message.Hint(string(value), words)
	return field.ErrorList{err}
}
