package input

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/role-scheduler/role-scheduler/internal/input/files"
)

const (
	pageSize = 500
	// listQPS is high enough not to matter: pages are fetched one after another.
	listQPS = 50
)

// readCluster lists every kind that affects scheduling. It makes no request but these lists.
func (l *loader) readCluster(ctx context.Context, config *rest.Config) error {
	client, err := listClient(config)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	var forbidden []*kind
	for _, k := range append(slices.Clone(builtInKinds), policyKind) {
		resource, _ := meta.UnsafeGuessKindToResource(k.groupVersionKind())
		err := l.list(ctx, client, resource, metav1.NamespaceAll)
		if apierrors.IsForbidden(err) && k.namespaced {
			err = l.list(ctx, client, resource, l.objects.namespace)
			if err == nil {
				l.objects.warnings.Count(oneNamespace, resource.Resource+" in "+l.objects.namespace)
			}
		}
		switch {
		case apierrors.IsForbidden(err):
			forbidden = append(forbidden, k)
			l.objects.warnings.Count(forbiddenKinds, resource.Resource)
		case apierrors.IsNotFound(err) && (k == policyKind || k.group == resourcev1.GroupName):
			// The CRD is not installed, or the cluster serves no devices.
		case err != nil:
			return fmt.Errorf("listing %s at %s: %w", resource.Resource, config.Host, err)
		}
	}
	if slices.Contains(forbidden, podKind) && slices.Contains(forbidden, nodeKind) {
		return fmt.Errorf("%s: you are forbidden to list nodes, and to list pods, even in namespace %s; -n names another", config.Host, l.objects.namespace)
	}
	l.readOptionalKinds(ctx, client)
	return ctx.Err()
}

// readOptionalKinds is silent about a forbidden kind, as RBAC forbids one that is not installed too.
// Any other failure, such as a conversion webhook that is down, is a warning.
func (l *loader) readOptionalKinds(ctx context.Context, client *rest.RESTClient) {
	for _, k := range exactKinds {
		resource, _ := meta.UnsafeGuessKindToResource(k.groupVersionKind())
		err := l.list(ctx, client, resource, metav1.NamespaceAll)
		if apierrors.IsForbidden(err) && k.namespaced {
			err = l.list(ctx, client, resource, l.objects.namespace)
			if err == nil {
				l.objects.warnings.Count(oneNamespace, resource.GroupResource().String()+" in "+l.objects.namespace)
			}
		}
		if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			l.objects.warnings.Count(kindTopic("that could not be read, so partly or wholly missing"), fmt.Sprintf("%s: %v", resource.GroupResource(), err))
		}
	}
}

func listClient(original *rest.Config) (*rest.RESTClient, error) {
	config := dynamic.ConfigFor(original)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.QPS, config.Burst, config.WarningHandler = listQPS, listQPS, rest.NoWarnings{}
	return rest.UnversionedRESTClientFor(config)
}

// list feeds each page to the reader of files, so that a cluster and its dump read the same.
func (l *loader) list(ctx context.Context, client *rest.RESTClient, resource schema.GroupVersionResource, namespace string) error {
	root := "/apis/" + resource.GroupVersion().String()
	if resource.Group == "" {
		root = "/api/" + resource.Version
	}
	for token := ""; ; {
		request := client.Get().AbsPath(root).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource).Param("limit", strconv.Itoa(pageSize))
		if token != "" {
			request.Param("continue", token)
		}
		result := request.Do(ctx)
		if apierrors.IsResourceExpired(result.Error()) {
			return errors.New("the list took so long that the API server dropped it; try again")
		}
		if err := result.Error(); err != nil {
			return err
		}
		body, _ := result.Raw()
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return fmt.Errorf("the answer is no Kubernetes list: %w", err)
		}
		if err := l.readFile(files.File{Name: "the cluster's " + resource.Resource, Text: bytes.NewReader(body), Named: true}); err != nil {
			return err
		}
		token = page.Metadata.Continue
		if token == "" {
			return nil
		}
	}
}
