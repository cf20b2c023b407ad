package admission

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/policy"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func TestOutputTooLargeToApply(t *testing.T) {
	objects := func(roles int, opts Options) error {
		p := &v1alpha1.RolePolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: v1alpha1.RolePolicySpec{Namespaces: []string{"a"}}}
		for i := range roles {
			role := v1alpha1.Role{Name: fmt.Sprint("r", i)}
			for j := range 100 {
				role.Workloads = append(role.Workloads, fmt.Sprintf("a-workload-with-a-long-name-%d-%d", i, j))
			}
			p.Spec.Roles = append(p.Spec.Roles, role)
		}
		_, err := Objects(policy.NewSet(p), opts)
		return err
	}
	require.NoError(t, objects(40, Options{}))
	require.ErrorContains(t, objects(100, Options{}), "the limit is 255 KiB for a plain kubectl apply; pass --server-side")
	require.NoError(t, objects(100, Options{ServerSide: true}))
	require.ErrorContains(t, objects(400, Options{ServerSide: true}), "the limit is 1024 KiB")
}
