package input

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/role-scheduler/role-scheduler/internal/message"
)

var (
	misspeltFields = message.Topic{Noun: "field", Text: "ignored, as Kubernetes has none of that name there", Examples: 10}
	listIndex      = regexp.MustCompile(`\[\d+]`)
	// oftenMisplaced are read, and often indented under the wrong parent.
	oftenMisplaced = sets.New(strings.Fields(podSpecFields + " replicas nodeAffinity podAffinity podAntiAffinity requests limits cpu memory maxSurge maxUnavailable strategy updateStrategy")...)
)

// warnOfNearMisses names those of an object's unknown fields that seem meant as one that we read.
// The others may be of a later version of Kubernetes.
func (c *collector) warnOfNearMisses(k *kind, at position, unknown []string) {
	if len(unknown) == 0 || !slices.Contains(builtInKinds, k) && k.name != "HorizontalPodAutoscaler" {
		return
	}
	for _, path := range unknown {
		steps := strings.Split(listIndex.ReplaceAllString(path, ""), ".")
		parents, name := steps[:len(steps)-1], steps[len(steps)-1]
		fields := fieldsOf(reflect.TypeOf(k.empty()))
		for _, step := range parents {
			fields = fieldsOf(fields[step])
		}
		place, isReadHere := "."+k.name, true
		for _, step := range parents {
			place, isReadHere = place+"."+step, isReadHere && isRead(place, step)
		}
		known := slices.DeleteFunc(slices.Collect(maps.Keys(fields)), func(field string) bool { return !isRead(place, field) })
		hint := message.Hint(name, known)
		if hint == "" && oftenMisplaced.Has(name) {
			hint = "; does it belong under another field?"
		}
		if hint != "" && isReadHere {
			c.warnings.Count(misspeltFields, fmt.Sprintf("%s at %s (%s)", message.Escape(path), at, strings.TrimPrefix(hint, "; ")))
		}
	}
}

// fieldsOf returns the types of the JSON fields of a struct, or of what a pointer or a list holds.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice) {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	return fields
}
