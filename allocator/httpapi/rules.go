package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

const defaultPageSize, maxPageSize = 100, 1000

var errPrecondition = &problem{
	Status: http.StatusPreconditionFailed, Code: "precondition_failed", Detail: "the rule is not in the state that the request expects; get it again",
}

func (a *api) withStore(serve handlerFunc) handlerFunc {
	if a.store != nil {
		return serve
	}
	return func(http.ResponseWriter, *http.Request) error {
		return &problem{Status: http.StatusNotImplemented, Code: "no_store", Detail: "this server has no rule store"}
	}
}

func (a *api) list(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "prefix", "key", "reset", "width_above", "width_below", "after", "limit")
	if err != nil {
		return err
	}
	q := store.Query{Prefix: query.Get("prefix"), Key: query.Get("key"), After: query.Get("after"), Limit: defaultPageSize}
	if err := q.Reset.UnmarshalText([]byte(query.Get("reset"))); err != nil {
		return badRequest("reset: %v", err)
	}
	if err := cmp.Or(
		intParameter(query, "width_above", 99, &q.WidthAbove),
		intParameter(query, "width_below", 99, &q.WidthBelow),
		intParameter(query, "limit", maxPageSize, &q.Limit),
	); err != nil {
		return err
	}
	page, err := a.store.List(r.Context(), q)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, page)
}

func (a *api) get(w http.ResponseWriter, r *http.Request) error {
	entry, err := a.store.Get(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return writeEntry(w, http.StatusOK, entry)
}

// writeEntry sends the ETag of a broken rule too, so that it can be replaced safely.
func writeEntry(w http.ResponseWriter, status int, entry store.Entry) error {
	if entry.Revision != "" {
		w.Header().Set("ETag", `"`+entry.Revision+`"`)
	}
	if entry.Err != nil {
		return &problem{Status: http.StatusConflict, Code: "broken_rule", Detail: entry.Err.Error()}
	}
	return writeJSON(w, status, entry.Rule.Spec())
}

func (a *api) put(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		rules.Spec
		Start *int64 `json:"start"` // in a Spec, a written 0 would read as the default
	}
	if _, err := readQuery(r); err != nil {
		return err
	}
	if err := readJSON(w, r, &body); err != nil {
		return err
	}
	if body.Start != nil {
		if body.Spec.Start = *body.Start; body.Spec.Start == 0 {
			return fmt.Errorf("%w: start: serials begin at 1 or above", rules.ErrInvalidRule)
		}
	}
	current, conditional, err := a.editable(r)
	if err != nil {
		return err
	}
	id, status := r.PathValue("id"), http.StatusOK
	var entry store.Entry
	switch {
	case current.Revision == "":
		status = http.StatusCreated
		entry, err = a.store.Create(r.Context(), id, body.Spec)
	case conditional:
		entry, err = a.store.Update(r.Context(), id, body.Spec, current.Revision)
	default:
		entry, err = a.store.Put(r.Context(), id, body.Spec)
	}
	if err := a.edited(r, conditional, err); err != nil {
		return err
	}
	return writeEntry(w, status, entry)
}

func (a *api) delete(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "forget")
	if err != nil {
		return err
	}
	forget := cmp.Or(query.Get("forget"), "false")
	if forget != "true" && forget != "false" {
		return badRequest("forget must be true or false")
	}
	current, conditional, err := a.editable(r)
	if err != nil {
		return err
	}
	options := store.DeleteOptions{Forget: forget == "true"}
	if conditional {
		options.Revision = current.Revision
	}
	if err := a.edited(r, conditional, a.store.Delete(r.Context(), r.PathValue("id"), options)); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// editable returns the rule as it stands, with no revision if there is none,
// once it has passed the request's If-Match and If-None-Match.
func (a *api) editable(r *http.Request) (current store.Entry, conditional bool, err error) {
	current, err = a.store.Get(r.Context(), r.PathValue("id"))
	match, noneMatch := r.Header.Values("If-Match"), r.Header.Values("If-None-Match")
	switch {
	case err != nil && !errors.Is(err, rules.ErrUnknownRule):
		return current, false, err
	case current.Fixed:
		return current, false, fmt.Errorf("%w: rule %q is in the config file; edit it there", store.ErrConflict, current.ID)
	case match != nil && !namesRevision(match, current.Revision), namesRevision(noneMatch, current.Revision):
		return current, true, errPrecondition
	}
	return current, match != nil || noneMatch != nil, nil
}

func namesRevision(header []string, revision string) bool {
	for tag := range strings.SplitSeq(strings.Join(header, ","), ",") {
		if tag = strings.TrimSpace(tag); revision != "" && (tag == "*" || strings.Trim(tag, `"`) == revision) {
			return true
		}
	}
	return false
}

// edited sorts an edit's error. After a success it lets this server's next request see the edit.
func (a *api) edited(r *http.Request, conditional bool, err error) error {
	if conditional && (errors.Is(err, store.ErrConflict) || errors.Is(err, rules.ErrUnknownRule)) {
		return errPrecondition
	}
	if err == nil {
		// The edit stands even if this fails; the next refresh picks it up.
		_ = a.allocator.RefreshRules(r.Context())
	}
	return err
}
