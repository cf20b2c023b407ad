package compat

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/role-scheduler/role-scheduler/internal/adopt/audit"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
	"github.com/role-scheduler/role-scheduler/pkg/simulate"
)

// documents holds the Go type of each JSON document that we write or read.
var documents = map[string]reflect.Type{
	"simulate":    reflect.TypeFor[simulate.Report](),
	"explain":     reflect.TypeFor[simulate.Explanation](),
	"capacity":    reflect.TypeFor[simulate.CapacityReport](),
	"survive":     reflect.TypeFor[simulate.SurvivalReport](),
	"export":      reflect.TypeFor[simulate.Exported](),
	"audit":       reflect.TypeFor[audit.Report](),
	"RolePolicy":  reflect.TypeFor[v1alpha1.RolePolicy](),
	"RoleFitArgs": reflect.TypeFor[v1alpha1.RoleFitArgs](),
}

func describeJSON(_ *testing.T, s surface) {
	for name, typ := range documents {
		describeValue(s, name, typ)
	}
}

func describeValue(s surface, path string, typ reflect.Type) {
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer:
		describeValue(s, path, typ.Elem())
	case kind == reflect.Slice:
		describeValue(s, path+"[]", typ.Elem())
	case kind == reflect.Map:
		describeValue(s, path+".*", typ.Elem())
	case kind == reflect.Struct && strings.HasPrefix(typ.PkgPath(), module):
		describeKeys(s, path, typ)
	case kind == reflect.Struct:
		// Kubernetes answers for the keys of its own types.
		s.add("%s %s.%s", path, typ.PkgPath(), typ.Name())
	default:
		s.add("%s %s", path, kind)
	}
}

func describeKeys(s surface, path string, typ reflect.Type) {
	for field := range typ.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && key == "":
			describeKeys(s, path, field.Type)
		case field.IsExported() && key != "-":
			keyPath := path + "." + cmp.Or(key, field.Name)
			describeValue(s, keyPath, field.Type)
			if !strings.Contains(options, "omit") {
				s.add("%s is always written", keyPath)
			}
		}
	}
}
