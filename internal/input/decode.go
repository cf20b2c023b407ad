package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/role-scheduler/role-scheduler/internal/input/stream"
	"github.com/role-scheduler/role-scheduler/internal/message"
	policyfile "github.com/role-scheduler/role-scheduler/internal/policy/file"
	"github.com/role-scheduler/role-scheduler/pkg/apis/v1alpha1"
)

func (r *fileReader) readObject(raw stream.Object) error {
	from := origin{position: r.at(raw.Line), recorded: raw.Event != ""}
	if raw.Kind == "" && !raw.List && raw.Name() != "" && (!r.Named || raw.APIVersion == "") {
		raw.TypeMeta = raw.TypeByShape()
	}
	switch {
	case raw.List:
		r.hasContent = r.hasContent || raw.Kind != "" || len(r.nonObjectLines) == 0
		return nil
	case isPolicy(raw.TypeMeta):
		r.hasContent, r.relevant = true, true
		return r.readPolicy(raw, from)
	case raw.Kind == "":
		return r.readWithoutKind(raw)
	}
	k, err := kindOf(raw.TypeMeta)
	if err != nil && (r.Named || raw.HasMetadata) {
		return from.errorf("%w", err)
	}
	// Any configuration file may have a field called kind.
	if raw.APIVersion == "" && !raw.HasMetadata && (k == nil || !r.Named) {
		return r.readWithoutKind(raw)
	}
	r.hasContent = true
	if k == nil {
		r.objects.skip(raw.TypeMeta)
		r.objects.noteCustomResource(raw)
		return nil
	}
	r.relevant = true
	object, err := r.decode(k, raw, from.position)
	if err != nil {
		return err
	}
	if raw.Event == stream.EventDelete {
		r.objects.remove(k, object)
		return nil
	}
	return r.objects.add(k, object, from)
}

func (r *fileReader) readWithoutKind(raw stream.Object) error {
	switch {
	case raw.HasMetadata && (r.Named || r.relevant):
		return r.at(raw.Line).errorf("the object has no kind")
	case raw.HasMetadata && (raw.APIVersion != "" || gjson.GetBytes(raw.JSON, "spec.template.spec.containers").Exists()):
		r.objects.skipText(r.at(raw.Line), "the object has no kind, and its shape does not tell it")
	case string(raw.JSON) != "null" && len(r.nonObjectLines) <= maxSkipWarnings:
		r.nonObjectLines = append(r.nonObjectLines, raw.Line)
	}
	return nil
}

func (r *fileReader) readPolicy(raw stream.Object, from origin) error {
	var decoded *v1alpha1.RolePolicy
	var err error
	if raw.Text != nil && hasOwnType(raw) {
		decoded, err = policyfile.Decode(r.Name, raw.Line, raw.Text)
	} else {
		decoded, err = policyfile.Decode(from.String(), 0, withType(raw))
	}
	if err != nil {
		r.policyErrors = append(r.policyErrors, r.withEncodingHint(err))
		return nil
	}
	return r.objects.add(policyKind, decoded, from)
}

// hasOwnType is false for an item that takes its type from its list.
func hasOwnType(raw stream.Object) bool {
	var own metav1.TypeMeta
	return raw.Decode(&own) != nil || own == raw.TypeMeta
}

func withType(raw stream.Object) []byte {
	var fields map[string]json.RawMessage
	if raw.Decode(&fields) != nil || fields == nil {
		return raw.JSON
	}
	// None of this can fail: it encodes two strings, and what has just been decoded.
	fields["apiVersion"], _ = json.Marshal(raw.APIVersion)
	fields["kind"], _ = json.Marshal(raw.Kind)
	typed, _ := json.Marshal(fields)
	return typed
}

var invalidFieldName = regexp.MustCompile(`\x{FFFD}[^"\\]*"\s*:`)

func (r *fileReader) decode(k *kind, raw stream.Object, at position) (object, error) {
	// Such a field would be ignored as unknown. Indenting with Windows-1252's no-break space makes one.
	if bytes.Contains(raw.JSON, []byte(invalidByte)) && invalidFieldName.Match(raw.JSON) {
		return nil, at.errorf("%s: the name of a field is not valid UTF-8", k.name)
	}
	decoded := k.empty()
	var err error
	if mayHaveHugeExponent(raw.JSON) {
		err = findBadQuantity(nil, gjson.ParseBytes(raw.JSON), false)
	}
	if err == nil {
		var unknown []string
		unknown, err = raw.DecodeStrict(decoded)
		r.objects.warnOfNearMisses(k, at, unknown)
		if _, syntax := errors.AsType[*stream.Error](err); err != nil && !syntax {
			decoded, raw.JSON = k.empty(), withoutBrokenUnreadFields(k, raw.JSON)
			err = raw.Decode(decoded)
		}
	}
	if _, syntax := errors.AsType[*stream.Error](err); err == nil || syntax {
		return decoded, err
	}
	subject := k.name
	if name := raw.Name(); name != "" {
		subject += " " + message.Escape(name)
	}
	return nil, at.errorf("%s: %w", subject, explainDecodeError(raw.JSON, err))
}

// explainDecodeError puts err in terms of the document rather than of Go's types.
func explainDecodeError(data []byte, err error) error {
	if badTime, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("%q is not a time such as 2025-01-31T09:30:00Z", badTime.Value)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		if bad := findBadQuantity(nil, gjson.ParseBytes(data), false); bad != nil {
			return bad
		}
		return err
	}
	found := strings.NewReplacer("array", "a list", "object", "a map", "string", "a string", "bool", "true or false").Replace(mismatch.Value)
	if found == "number" {
		found = "a number"
	}
	wanted := "a map"
	switch mismatch.Type.Kind() {
	case reflect.String:
		wanted = "a string; put the value in quotes"
	case reflect.Bool:
		wanted = "true or false"
	case reflect.Slice:
		wanted = "a list"
	case reflect.Int32, reflect.Int64:
		wanted = fmt.Sprintf("a whole number within the limit of %d bits", mismatch.Type.Bits())
	default:
	}
	return fmt.Errorf("%s: found %s, expected %s", mismatch.Field, found, wanted)
}
