package httpapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/seqlease/seqlease/rules"
)

const maxCount = 10_000

type nextRequest struct {
	Count int               `json:"count"`
	Vars  map[string]string `json:"vars"`
	At    *string           `json:"at"`
}

type nextResponse struct {
	Numbers []string `json:"numbers"`
}

func (a *api) next(w http.ResponseWriter, r *http.Request) error {
	if _, err := readQuery(r); err != nil {
		return err
	}
	req := nextRequest{Count: 1}
	if err := readJSON(w, r, &req); err != nil {
		return err
	}
	if req.Count < 1 || req.Count > maxCount {
		return badRequest("count must be 1 to %d", maxCount)
	}
	batch, err := a.take(r.Context(), r.PathValue("id"), req)
	if err != nil {
		return err
	}
	numbers := make([]string, 0, batch.Len())
	for n := range batch.All() {
		numbers = append(numbers, n.String())
	}
	return writeJSON(w, http.StatusOK, nextResponse{Numbers: numbers})
}

func (a *api) take(ctx context.Context, id string, req nextRequest) (rules.Batch, error) {
	vars := make([]rules.Var, 0, len(req.Vars))
	for name, value := range req.Vars {
		vars = append(vars, rules.Var{Name: name, Value: value})
	}
	seq, err := a.allocator.Sequence(ctx, id, vars...)
	if err != nil {
		return rules.Batch{}, err
	}
	if req.At == nil {
		return seq.TakeN(ctx, req.Count)
	}
	rule, err := a.allocator.Rule(ctx, id)
	if err != nil {
		return rules.Batch{}, err
	}
	at, err := rule.ParseTime(*req.At)
	if err != nil {
		return rules.Batch{}, err
	}
	return seq.TakeNAt(ctx, req.Count, at)
}

// seqno serves clients of earlier numbering services. They may send other fields, which it ignores.
func (a *api) seqno(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	if err := r.ParseForm(); err != nil {
		return bodyError(err)
	}
	if err := r.ParseMultipartForm(maxBodyBytes); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return bodyError(err)
	}
	for _, name := range []string{"sysTemNo", "seqName", "iVar"} {
		if len(slices.Compact(r.Form[name])) > 1 {
			return badRequest("%s is given twice, with different values; give it once", name)
		}
	}
	id := r.Form.Get("seqName")
	if id == "" {
		return badRequest("seqName is missing; send it in the query, or in a body of type application/x-www-form-urlencoded")
	}
	if system := r.Form.Get("sysTemNo"); system != "" {
		id = system + "." + id
	}
	rule, err := a.allocator.Rule(r.Context(), id)
	if err != nil {
		return err
	}
	var vars []rules.Var
	if slices.Contains(rule.Vars(), "iVar") {
		vars = []rules.Var{{Name: "iVar", Value: r.Form.Get("iVar")}}
	}
	var number string
	if r.Method == http.MethodHead {
		_, err = a.allocator.Sequence(r.Context(), id, vars...)
	} else {
		number, err = a.allocator.Next(r.Context(), id, vars...)
	}
	if err != nil {
		return err
	}
	return writeText(w, number)
}

func (a *api) preview(w http.ResponseWriter, r *http.Request) error {
	rule, query, err := a.ruleAndQuery(r, "at", "var")
	if err != nil {
		return err
	}
	at := time.Now()
	if query.Has("at") {
		if at, err = rule.ParseTime(query.Get("at")); err != nil {
			return err
		}
	}
	var vars []rules.Var
	for _, pair := range query["var"] {
		name, value, _ := strings.Cut(pair, "=")
		vars = append(vars, rules.Var{Name: name, Value: value})
	}
	preview, err := rule.Preview(at, vars...)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, preview)
}

func (a *api) parse(w http.ResponseWriter, r *http.Request) error {
	rule, query, err := a.ruleAndQuery(r, "number")
	if err != nil {
		return err
	}
	parsed, err := rule.Parse(query.Get("number"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, parsed)
}

func (a *api) ruleAndQuery(r *http.Request, names ...string) (*rules.Rule, url.Values, error) {
	query, err := readQuery(r, names...)
	if err != nil {
		return nil, nil, err
	}
	rule, err := a.allocator.Rule(r.Context(), r.PathValue("id"))
	return rule, query, err
}
