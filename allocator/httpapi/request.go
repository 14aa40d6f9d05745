package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/seqlease/seqlease/rules"
)

const maxBodyBytes = 64 << 10

// bodyError sorts an error from reading a body that has been capped.
func bodyError(err error) error {
	if capped, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(codeTooLarge, "the body is larger than %d KiB; send less", capped.Limit>>10)
	}
	return badRequest("the request cannot be read: %.200s", err)
}

// readJSON fills into from the body, and leaves it alone if there is none. It refuses a query.
func readJSON[T any](w http.ResponseWriter, r *http.Request, into *T) error {
	return readJSONUpTo(w, r, into, maxBodyBytes)
}

func readJSONUpTo[T any](w http.ResponseWriter, r *http.Request, into *T, maxBytes int64) error {
	if query := strings.TrimLeft(r.URL.RawQuery, "&"); query != "" {
		name, _, _ := strings.Cut(query, "=")
		return badRequest("%.64q is in the query, but this route takes its fields in a JSON body", name)
	}
	if r.ContentLength == 0 {
		return nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBytes))
	if err != nil {
		return bodyError(err)
	}
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))); len(body) == 0 {
		return nil
	}
	// The decoder would turn bad bytes into U+FFFD, and so change a variable.
	if !utf8.Valid(body) || body[0] != '{' {
		return badRequest("the body is not a JSON object in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.ReplaceAll(wrong.Field, "Spec.", "") // the name of an embedded Go type
		return badRequest("the field %.64q cannot be a JSON %.40s; see the API's schema", field, wrong.Value)
	}
	if errors.Is(err, rules.ErrInvalidRule) {
		return blameCaller(err)
	}
	if err != nil {
		if path, cause := faultyField[T](nil, body); cause != nil {
			return badRequest("the field %.64q cannot be read: %.200s", strings.Join(path, "."), cause)
		}
		return badRequest("the body cannot be read: %.200s", err)
	}
	if decoder.InputOffset() != int64(len(body)) {
		return badRequest("text follows the JSON object; send one object")
	}
	return nil
}

// faultyField finds the member of the object at path that T refuses, by decoding each alone.
// The decoder names no field when a value that reads itself, such as a duration, fails.
func faultyField[T any](path []string, object []byte) (found []string, cause error) {
	var members map[string]json.RawMessage
	isObject := json.Unmarshal(object, &members) == nil
	// To look only where T has an object bounds the depth by T's own.
	wantsObject := decodeAt[T](path, []byte("{}")) == nil
	if !isObject || !wantsObject {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		member := append(slices.Clip(path), name)
		if err := decodeAt[T](member, members[name]); err != nil {
			if inner, cause := faultyField[T](member, members[name]); cause != nil {
				return inner, cause
			}
			return member, err
		}
	}
	return nil, nil
}

// decodeAt decodes a body that holds only that value at that path.
func decodeAt[T any](path []string, value json.RawMessage) error {
	for _, name := range slices.Backward(path) {
		value, _ = json.Marshal(map[string]json.RawMessage{name: value}) // the value was read as JSON
	}
	return json.Unmarshal(value, new(T))
}

// readQuery refuses any parameter but the named ones, since an ignored one gives a wrong answer silently.
func readQuery(r *http.Request, names ...string) (url.Values, error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("the query cannot be read: %.200s", err)
	}
	for name := range query {
		switch {
		case len(names) == 0:
			return nil, badRequest("%.64q is not a parameter here; this route takes none", name)
		case !slices.Contains(names, name):
			return nil, badRequest("%.64q is not a parameter here; use %s", name, strings.Join(names, ", "))
		}
	}
	return query, nil
}

// intParameter leaves into alone if the parameter is absent.
func intParameter(query url.Values, name string, most int, into *int) error {
	if !query.Has(name) {
		return nil
	}
	n, err := strconv.Atoi(query.Get(name))
	if err != nil || n < 1 || n > most {
		return badRequest("%s must be a whole number from 1 to %d", name, most)
	}
	*into = n
	return nil
}

func boolParameter(query url.Values, name string) (bool, error) {
	switch query.Get(name) {
	case "true":
		return true, nil
	case "false", "":
		return false, nil
	}
	return false, badRequest("%s must be true or false", name)
}

// varParameters reads each var=name=value.
func varParameters(query url.Values) (vars []rules.Var) {
	for _, pair := range query["var"] {
		name, value, _ := strings.Cut(pair, "=")
		vars = append(vars, rules.Var{Name: name, Value: value})
	}
	return vars
}

func varList(values map[string]string) []rules.Var {
	vars := make([]rules.Var, 0, len(values))
	for name, value := range values {
		vars = append(vars, rules.Var{Name: name, Value: value})
	}
	return vars
}
