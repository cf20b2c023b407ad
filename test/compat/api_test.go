package compat

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// describeGoAPI lists every exported name under pkg/, with its type, fields and methods.
func describeGoAPI(t *testing.T, s surface) {
	var exported []types.Object
	for _, pkg := range publicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				exported = append(exported, pkg.Scope().Lookup(name))
			}
		}
	}
	api := goAPI{surface: s, publicNames: map[types.Type]string{}}
	for _, object := range exported {
		if alias, ok := object.(*types.TypeName); ok && alias.IsAlias() {
			api.addPublicName(alias)
		}
	}
	for _, object := range exported {
		api.describe(object)
	}
}

// publicPackages reads the compiler's own description of each package under pkg/.
func publicPackages(t *testing.T) []*types.Package {
	t.Helper()
	// go test reuses a result until a file that the test itself looked at changes.
	for _, folder := range []string{"pkg", "internal"} {
		require.NoError(t, fs.WalkDir(os.DirFS(repoRoot), folder, func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	var stderr strings.Builder
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./pkg/...")
	list.Dir, list.Stderr = repoRoot, &stderr
	output, err := list.Output()
	require.NoError(t, err, stderr.String())

	exportFiles := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exportFiles[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	var packages []*types.Package
	for path := range exportFiles {
		pkg, err := compiled.Import(path)
		require.NoError(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

type goAPI struct {
	surface
	// publicNames gives an internal type the name of its alias, so that it is free to move.
	publicNames map[types.Type]string
}

func (a goAPI) addPublicName(alias *types.TypeName) {
	target, ok := types.Unalias(alias.Type()).(*types.Named)
	if ok && strings.HasPrefix(qualifiedName(target.Obj()), "internal/") {
		a.publicNames[target] = qualifiedName(alias)
	}
}

func (a goAPI) describe(object types.Object) {
	name := qualifiedName(object)
	switch object := object.(type) {
	case *types.Const:
		a.add("%s const %s = %s", name, a.typeText(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.add("%s var %s", name, a.typeText(object.Type()))
	case *types.Func:
		a.add("%s %s", name, a.typeText(object.Type()))
	case *types.TypeName:
		a.describeType(name, types.Unalias(object.Type()))
	}
}

func (a goAPI) describeType(name string, typ types.Type) {
	if types.Comparable(typ) {
		// A new slice or map field would break a caller's == and map keys.
		a.add("%s is comparable", name)
	}
	if structure, ok := typ.Underlying().(*types.Struct); ok {
		a.add("%s struct", name)
		a.describeFields(name, structure)
	} else {
		a.add("%s type %s", name, a.typeText(typ.Underlying()))
	}
	for receiver, methods := range map[string]*types.MethodSet{
		"value": types.NewMethodSet(typ), "pointer": types.NewMethodSet(types.NewPointer(typ)),
	} {
		for selection := range methods.Methods() {
			// The methods of an embedded Kubernetes type follow from the embedding.
			if method := selection.Obj(); method.Exported() && strings.HasPrefix(method.Pkg().Path(), module) {
				a.add("%s.%s %s method %s", name, method.Name(), receiver, a.typeText(method.Type()))
			}
		}
	}
}

func (a goAPI) describeFields(name string, structure *types.Struct) {
	for field := range structure.Fields() {
		if !field.Exported() {
			continue
		}
		a.add("%s.%s field %s", name, field.Name(), a.typeText(field.Type()))
		if field.Embedded() {
			a.add("%s.%s is embedded", name, field.Name())
		}
	}
}

// typeText writes a type as a caller sees it: with public names, and with no parameter names.
func (a goAPI) typeText(typ types.Type) string {
	typ = types.Unalias(typ)
	if name, ok := a.publicNames[typ]; ok {
		return name
	}
	switch typ := typ.(type) {
	case *types.Pointer:
		return "*" + a.typeText(typ.Elem())
	case *types.Slice:
		return "[]" + a.typeText(typ.Elem())
	case *types.Map:
		return "map[" + a.typeText(typ.Key()) + "]" + a.typeText(typ.Elem())
	case *types.Signature:
		return "func" + a.tupleText(typ.Params(), typ.Variadic()) + " " + a.tupleText(typ.Results(), false)
	}
	return types.TypeString(typ, shortPath)
}

func (a goAPI) tupleText(tuple *types.Tuple, variadic bool) string {
	var texts []string
	for variable := range tuple.Variables() {
		texts = append(texts, a.typeText(variable.Type()))
	}
	if variadic {
		last := len(texts) - 1
		texts[last] = "..." + strings.TrimPrefix(texts[last], "[]")
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func shortPath(pkg *types.Package) string { return strings.TrimPrefix(pkg.Path(), module) }

func qualifiedName(object types.Object) string { return shortPath(object.Pkg()) + "." + object.Name() }
