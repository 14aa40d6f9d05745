package httpapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/rules"
)

const (
	maxCount  = 10_000
	seqnoPath = "/seqno"
)

type nextRequest struct {
	Count int               `json:"count"`
	Vars  map[string]string `json:"vars"`
	At    *string           `json:"at"`
	Ref   *string           `json:"ref,omitempty"`
}

func (a *api) next(w http.ResponseWriter, r *http.Request) error {
	id, req := r.PathValue("id"), nextRequest{Count: 1}
	if err := readJSON(w, r, &req); err != nil {
		return err
	}
	if req.Count < 1 || req.Count > maxCount {
		return badRequest("count must be 1 to %d", maxCount)
	}
	if req.Ref != nil { // which makes a retry safe with no Idempotency-Key, and so with no Redis
		return a.drawForRef(w, r, id, req)
	}
	if a.isKeyed(r) {
		return a.drawOnce(w, r, keyedDraw{Rule: id, Request: req}, func(w http.ResponseWriter, r *http.Request) error {
			return a.drawBatch(w, r, id, req)
		})
	}
	return a.drawBatch(w, r, id, req)
}

func (a *api) drawBatch(w http.ResponseWriter, r *http.Request, id string, req nextRequest) error {
	batch, err := a.take(r.Context(), id, req)
	if err != nil {
		return err
	}
	begin(w, http.StatusOK, typeJSON)
	printNumbers(w, batch)
	return nil
}

func (a *api) take(ctx context.Context, id string, req nextRequest) (rules.Batch, error) {
	seq, err := a.allocator.Sequence(ctx, id, varList(req.Vars)...)
	if err != nil {
		return rules.Batch{}, err
	}
	if req.At == nil {
		return seq.TakeN(ctx, req.Count)
	}
	at, err := a.parseTime(ctx, id, *req.At)
	if err != nil {
		return rules.Batch{}, err
	}
	return seq.TakeNAt(ctx, req.Count, at)
}

func (a *api) parseTime(ctx context.Context, id, text string) (time.Time, error) {
	rule, err := a.allocator.Rule(ctx, id)
	if err != nil {
		return time.Time{}, err
	}
	return rule.ParseTime(text)
}

func (a *api) drawForRef(w http.ResponseWriter, r *http.Request, id string, req nextRequest) error {
	if req.Count != 1 {
		return badRequest("a ref names one document; leave count out")
	}
	seq, err := a.allocator.Sequence(r.Context(), id, varList(req.Vars)...)
	if err != nil {
		return err
	}
	document := allocator.Document{Ref: *req.Ref}
	if req.At != nil {
		if document.At, err = a.parseTime(r.Context(), id, *req.At); err != nil {
			return err
		}
	}
	number, err := seq.TakeFor(r.Context(), document)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string][]string{"numbers": {number.String()}})
}

// seqno serves clients of earlier numbering services.
func (a *api) seqno(w http.ResponseWriter, r *http.Request) error {
	id, iVar, err := readSeqnoForm(w, r)
	if err != nil {
		return err
	}
	if a.isKeyed(r) {
		asked := keyedDraw{Rule: id, Text: true, Request: nextRequest{Vars: map[string]string{"iVar": iVar}}}
		return a.drawOnce(w, r, asked, func(w http.ResponseWriter, r *http.Request) error { return a.drawText(w, r, id, iVar) })
	}
	return a.drawText(w, r, id, iVar)
}

// readSeqnoForm ignores any other fields, which such clients may send.
func readSeqnoForm(w http.ResponseWriter, r *http.Request) (id, iVar string, err error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	if err := r.ParseForm(); err != nil {
		return "", "", bodyError(err)
	}
	if err := r.ParseMultipartForm(maxBodyBytes); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return "", "", bodyError(err)
	}
	for _, name := range []string{"sysTemNo", "seqName", "iVar"} {
		if len(slices.Compact(r.Form[name])) > 1 {
			return "", "", badRequest("%s is given twice, with different values; give it once", name)
		}
	}
	if id = r.Form.Get("seqName"); id == "" {
		return "", "", badRequest("seqName is missing; send it in the query, or in a body of type application/x-www-form-urlencoded")
	}
	if system := r.Form.Get("sysTemNo"); system != "" {
		id = system + "." + id
	}
	return id, r.Form.Get("iVar"), nil
}

func (a *api) drawText(w http.ResponseWriter, r *http.Request, id, iVar string) error {
	rule, err := a.allocator.Rule(r.Context(), id)
	if err != nil {
		return err
	}
	var vars []rules.Var
	if slices.Contains(rule.Vars(), "iVar") {
		vars = []rules.Var{{Name: "iVar", Value: iVar}}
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
