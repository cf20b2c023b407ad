package rolefit

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const argsKind = "RoleFitArgs"

// decodeArgs is strict, because a misspelt requireRole would otherwise be silently ignored.
func decodeArgs(object runtime.Object) (v1alpha1.RoleFitArgs, error) {
	var args v1alpha1.RoleFitArgs
	switch object := object.(type) {
	case nil:
		return args, nil
	case *v1alpha1.RoleFitArgs:
		return *object, nil
	case *runtime.Unknown:
		document, err := yaml.YAMLToJSONStrict(object.Raw)
		if err != nil {
			return args, err
		}
		strictErrs, err := json.UnmarshalStrict(document, &args)
		if err := errors.Join(append(strictErrs, err)...); err != nil {
			return args, fmt.Errorf("%w; the only field is requireRole: true or false", err)
		}
	default:
		return args, fmt.Errorf("want %s, got %T", argsKind, object)
	}
	if args.Kind != "" && args.Kind != argsKind {
		return args, fmt.Errorf("kind is %q; want %s", args.Kind, argsKind)
	}
	return args, nil
}
