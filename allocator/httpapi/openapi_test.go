package httpapi_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/explain"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// These tests hold the file to the code. Every other test also holds each answer to the file.

func openAPI(t *testing.T) *openapi3.T {
	doc, err := loadOpenAPI()
	require.NoError(t, err)
	require.NoError(t, doc.Validate(t.Context()))
	return doc
}

func TestOpenAPIHasEveryRouteAndItsToken(t *testing.T) {
	described := map[string]string{}
	for path, item := range openAPI(t).Paths.Map() {
		for method, operation := range item.Operations() {
			needs := []string{"token"}
			if operation.Security != nil {
				needs = nil
				for _, requirement := range *operation.Security {
					needs = slices.AppendSeq(needs, maps.Keys(requirement))
				}
			}
			described[method+" "+path] = strings.Join(needs, ",")
		}
	}
	assert.Equal(t, httpapi.Routes(), described)
}

func TestOnlyDrawsAndPreviewsAreOpenWithoutTheAdminToken(t *testing.T) {
	s := serve(t, httpapi.Options{Token: "draw", AdminToken: "admin"})
	for line := range httpapi.Routes() {
		switch line {
		case "GET /healthz", "GET /readyz", "GET /v1/access":
			s.ok(line, "")
		case "POST /v1/rules/{id}/next", "POST /seqno", "POST /v1/preview":
			s.fails(401, "unauthorized", line, "")
		default:
			s.fails(401, "unauthorized", line, "")
			if !strings.HasPrefix(line, "GET ") {
				s.fails(403, "forbidden", line, "", "Authorization: Bearer draw")
			}
		}
	}
}

// A route answers an unknown parameter with the names of those that it takes.
func TestOpenAPIHasEveryQueryParameter(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	lenient := []string{"seqnoGet", "seqnoPost", "getRule", "metrics", "health", "ready", "access"}
	for path, item := range openAPI(t).Paths.Map() {
		for method, operation := range item.Operations() {
			if slices.Contains(lenient, operation.OperationID) {
				continue
			}
			var described []string
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == openapi3.ParameterInQuery {
					described = append(described, parameter.Value.Name)
				}
			}
			var problem struct{ Detail string }
			require.NoError(t, json.Unmarshal(s.fails(400, "invalid_request", method+" "+path+"?unknown=1", "", asAdmin).Body.Bytes(), &problem))
			_, taken, _ := strings.Cut(problem.Detail, "; use ")
			assert.ElementsMatch(t, strings.Fields(strings.ReplaceAll(taken, ",", "")), described, operation.OperationID)
		}
	}
}

func TestOpenAPIHasEveryField(t *testing.T) {
	bodies := map[string]reflect.Type{
		"Page": reflect.TypeFor[store.Page](), "History": reflect.TypeFor[store.History](), "Preview": reflect.TypeFor[rules.Review](),
		"VarLimit": reflect.TypeFor[rules.VarLimit](), "CounterPage": reflect.TypeFor[admin.Page](), "Advanced": reflect.TypeFor[admin.Advanced](),
		"Explanation": reflect.TypeFor[explain.Explanation](), "Claims": reflect.TypeFor[ledger.Statement](),
	}
	maps.Copy(bodies, httpapi.Bodies)
	schemas := openAPI(t).Components.Schemas
	for name, body := range bodies {
		assertSameFields(t, name, body, schemas[name].Value)
	}
}

func assertSameFields(t *testing.T, path string, body reflect.Type, schema *openapi3.Schema) {
	switch {
	case body.Implements(reflect.TypeFor[json.Marshaler]()):
	case body.Kind() == reflect.Pointer:
		assertSameFields(t, path, body.Elem(), schema)
	case body.Kind() == reflect.Slice && assert.NotNil(t, schema.Items, path):
		assertSameFields(t, path, body.Elem(), schema.Items.Value)
	case body.Kind() == reflect.Struct:
		var names []string
		for _, field := range reflect.VisibleFields(body) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous || !field.IsExported() || name == "-" {
				continue
			}
			if names = append(names, name); schema.Properties[name] != nil {
				assertSameFields(t, path+"."+name, field.Type, schema.Properties[name].Value)
			}
		}
		slices.Sort(names)
		assert.Equal(t, strings.Join(names, " "), strings.Join(slices.Sorted(maps.Keys(schema.Properties)), " "), path)
	}
}

func TestOpenAPIAndTheManualHaveEveryCode(t *testing.T) {
	assert.ElementsMatch(t, httpapi.Codes(), openAPI(t).Components.Schemas["Problem"].Value.Properties["code"].Value.Enum)
	manual, err := os.ReadFile("../../docs/http.md")
	require.NoError(t, err)
	for _, code := range httpapi.Codes() {
		assert.True(t, strings.Contains(string(manual), "`"+code+"`"), code)
	}
}
