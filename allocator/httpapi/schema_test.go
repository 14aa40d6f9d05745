package httpapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.yaml.in/yaml/v3"
)

// This file reads as much of OpenAPI as openapi.yaml uses, so that users' module graphs need no library for it.
// internal/test/contract has a library check that the file is valid.

type document struct {
	Paths map[string]struct {
		Parameters []parameter
		Operations map[string]operation `yaml:",inline"`
	}
	Components struct {
		Parameters map[string]parameter
		Responses  map[string]response
		Schemas    map[string]*schema
	}
}

type operation struct {
	ID         string `yaml:"operationId"`
	Security   *[]map[string][]string
	Parameters []parameter
	Responses  map[string]response
}

type parameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
}

type response struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref              string `yaml:"$ref"`
	Type, Format     string
	Enum, Required   []string
	Minimum, Maximum *float64
	Items            *schema
	Properties       map[string]*schema
	Additional       yaml.Node `yaml:"additionalProperties"`
	OneOf            []*schema `yaml:"oneOf"`
}

var openAPI = sync.OnceValue(func() *document {
	var doc document
	text, err := os.ReadFile("openapi.yaml")
	if err := errors.Join(err, yaml.Unmarshal(text, &doc)); err != nil {
		panic(err)
	}
	return &doc
})

// resolve follows a reference, if there is one.
func resolve[T any](value T, ref string, components map[string]T) T {
	if ref == "" {
		return value
	}
	return components[path.Base(ref)]
}

func (s *schema) resolved() *schema { return resolve(s, s.Ref, openAPI().Components.Schemas) }

// checkAgainstOpenAPI checks the status, the content type and the body of an answer from a route.
func checkAgainstOpenAPI(r *http.Request, w *httptest.ResponseRecorder) error {
	method, route, isRoute := strings.Cut(r.Pattern, " ")
	if !isRoute || r.Method == http.MethodHead {
		return nil
	}
	status := strconv.Itoa(w.Code)
	if w.Code >= http.StatusBadRequest {
		status = "default"
	}
	described, ok := openAPI().Paths[route].Operations[strings.ToLower(method)].Responses[status]
	if !ok {
		return fmt.Errorf("the status %d is not described", w.Code)
	}
	content := resolve(described, described.Ref, openAPI().Components.Responses).Content
	mediaType, _, _ := mime.ParseMediaType(w.Header().Get("Content-Type"))
	if _, ok := content[mediaType]; !ok && len(content)+w.Body.Len() > 0 {
		return fmt.Errorf("the content type %q is not described", mediaType)
	}
	if !strings.HasSuffix(mediaType, "json") {
		return nil
	}
	var body any
	if err := json.Unmarshal(w.Body.Bytes(), &body); err != nil {
		return err
	}
	return content[mediaType].Schema.check("body", body)
}

func (s *schema) check(at string, value any) error {
	s = s.resolved()
	if slices.ContainsFunc(s.OneOf, func(option *schema) bool { return option.check(at, value) == nil }) {
		return nil
	}
	fits := false
	switch value := value.(type) {
	case bool:
		fits = s.Type == "boolean"
	case float64:
		inRange := (s.Minimum == nil || value >= *s.Minimum) && (s.Maximum == nil || value <= *s.Maximum)
		fits = inRange && (s.Type == "number" || s.Type == "integer" && value == math.Trunc(value))
	case string:
		layout := map[string]string{"date": time.DateOnly, "date-time": time.RFC3339}[s.Format]
		_, err := time.Parse(layout, value)
		fits = s.Type == "string" && (layout == "" || err == nil) && (s.Enum == nil || slices.Contains(s.Enum, value))
	case []any:
		if s.Type == "array" {
			return s.checkItems(at, value)
		}
	case map[string]any:
		if s.Type == "object" {
			return s.checkMembers(at, value)
		}
	}
	if !fits {
		return fmt.Errorf("%s: %#v is not the %s that is described", at, value, s.Type)
	}
	return nil
}

func (s *schema) checkItems(at string, items []any) (err error) {
	for _, item := range items {
		err = errors.Join(err, s.Items.check(at+"[]", item))
	}
	return err
}

func (s *schema) checkMembers(at string, members map[string]any) (err error) {
	for _, name := range s.Required {
		if _, ok := members[name]; !ok {
			return fmt.Errorf("%s.%s is missing", at, name)
		}
	}
	for name, value := range members {
		described := s.Properties[name]
		if described == nil && (s.Additional.Kind != yaml.MappingNode || s.Additional.Decode(&described) != nil) {
			return fmt.Errorf("%s.%s is not described", at, name)
		}
		err = errors.Join(err, described.check(at+"."+name, value))
	}
	return err
}

func TestTheSchemaCheckRefusesWhatIsNotDescribed(t *testing.T) {
	check := func(event string) error {
		w := httptest.NewRecorder()
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.WriteString(`{"events":[` + event + `]}`)
		return checkAgainstOpenAPI(&http.Request{Pattern: "GET /v1/events"}, w)
	}
	const good = `{"time":"2026-03-31T00:00:00Z","kind":"leased","rule":"r","key":"k","first":1}`
	assert.NoError(t, check(good))
	for right, wrong := range map[string]string{
		"T00:00:00Z": "", "leased": "lent", `"rule":"r",`: "", `"k",`: "null,", ":1}": ":1.5}", "first": "frist", good: "[]",
	} {
		assert.Error(t, check(strings.Replace(good, right, wrong, 1)), right)
	}
}
