package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/adopt/render/yamledit"
	"github.com/role-scheduler/role-scheduler/internal/message"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

const (
	functionGroup = "config.kubernetes.io"
	functionKind  = "ResourceList"
)

var functionSettings = []string{"policy", "namespace", "keepScheduler"}

// Function is what the functionConfig of a KRM function's input asks for.
type Function struct {
	// At most one of Policy and PolicyPath is set.
	Policy        *v1alpha1.RolePolicy
	PolicyPath    string
	Namespace     string
	KeepScheduler bool
}

// FunctionOf returns nil unless the manifests are a ResourceList.
func FunctionOf(manifests string) (*Function, error) {
	if !strings.Contains(manifests, functionKind) {
		return nil, nil
	}
	for document, err := range yamledit.Documents(manifests) {
		if err != nil {
			return nil, err
		}
		if document.Root == nil {
			continue
		}
		if list := newObject(document.Root, metav1.TypeMeta{}); list.Kind == functionKind && list.group() == functionGroup {
			return readFunction(list.Get("functionConfig"))
		}
		break
	}
	return nil, nil
}

// readFunction gives no line numbers in errors, because the user never sees the ResourceList.
func readFunction(config *yamledit.Value) (f *Function, err error) {
	f = &Function{}
	if config.Get("kind").Text() == "RolePolicy" {
		f.Policy, err = policyfile.Decode("functionConfig", 0, []byte(config.String()))
		return f, err
	}
	settings := config.Get("data")
	if settings == nil {
		settings = config.Get("spec")
	}
	for key, value := range settings.Fields {
		if err := f.set(key, value); err != nil {
			return nil, fmt.Errorf("functionConfig: %w", err)
		}
	}
	return f, nil
}

func (f *Function) set(key string, value *yamledit.Value) (err error) {
	text := value.Text()
	switch {
	case !slices.Contains(functionSettings, key):
		return fmt.Errorf("%q is not one of %s%s", key, strings.Join(functionSettings, ", "), message.Hint(key, functionSettings))
	case value.Kind() != yamledit.Scalar:
		return fmt.Errorf("%s must be text", key)
	case key == "namespace":
		f.Namespace = text
	case key == "keepScheduler":
		f.KeepScheduler, err = strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%s must be true or false", key)
		}
	case strings.Contains(text, "apiVersion") && strings.Contains(text, ":"):
		f.Policy, err = policyfile.Decode(key, 1, []byte(text))
	default:
		f.PolicyPath = strings.TrimSpace(text)
	}
	return err
}
