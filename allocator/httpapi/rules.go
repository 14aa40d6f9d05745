package httpapi

import (
	"cmp"
	"net/http"

	"github.com/seqlease/seqlease/rules/store"
)

const defaultPageSize, maxPageSize = 100, 1000

func (a *api) list(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "prefix", "search", "key", "reset", "width_above", "width_below", "after", "limit")
	if err != nil {
		return err
	}
	q := store.Query{Prefix: query.Get("prefix"), Search: query.Get("search"), Key: query.Get("key"), After: query.Get("after"), Limit: defaultPageSize}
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
	switch {
	case entry.Err != nil: // conditions apply only to what would succeed without them
	case failsIfMatch(r, entry):
		return errPrecondition
	case failsIfNoneMatch(r, entry):
		setETag(w, entry)
		begin(w, http.StatusNotModified, nil)
		return nil
	}
	return writeEntry(w, http.StatusOK, entry)
}

func setETag(w http.ResponseWriter, entry store.Entry) {
	if entry.Revision != "" {
		w.Header().Set("ETag", `"`+entry.Revision+`"`)
	}
}

// writeEntry sends the ETag of a broken rule too, so that it can be replaced safely.
func writeEntry(w http.ResponseWriter, status int, entry store.Entry) error {
	setETag(w, entry)
	if entry.Err != nil {
		return refuse(codeBrokenRule, "%v", entry.Err)
	}
	return writeJSON(w, status, entry.Rule.Spec())
}

func (a *api) history(w http.ResponseWriter, r *http.Request) error {
	if _, err := readQuery(r); err != nil {
		return err
	}
	history, err := a.store.History(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, history)
}
