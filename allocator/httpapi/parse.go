package httpapi

import (
	"context"
	"errors"
	"net/http"

	"github.com/seqlease/seqlease/rules"
)

type parseResponse struct {
	rules.Parsed
	// These tell more than the text says, so only a loose reading has them.
	Number  string `json:"number,omitempty"`
	Key     string `json:"key,omitempty"`
	Earlier string `json:"earlier_pattern,omitempty"`
}

func (a *api) parse(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "number", "loose", "var")
	if err != nil {
		return err
	}
	options := rules.ReadOptions{Scope: varParameters(query)}
	if options.Loose, err = boolParameter(query, "loose"); err != nil {
		return err
	}
	rule, err := a.allocator.Rule(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	// The rule in force comes first and from memory, so that an outage does not stop most readings.
	match, err := rule.Read(query.Get("number"), options)
	if errors.Is(err, rules.ErrInvalidNumber) && options.Loose && a.store != nil {
		match, err = a.readByAnyVersion(r.Context(), rule.ID(), query.Get("number"), options)
	}
	if err != nil {
		return err
	}
	answer := parseResponse{Parsed: match.Parsed}
	if a.hidesSerials(r, match.Rule) {
		answer.Serial = 0
	}
	if options.Loose {
		answer.Number, answer.Key = match.Number, match.Key
	}
	if match.Earlier {
		answer.Earlier = match.Rule.Spec().Pattern
	}
	return writeJSON(w, http.StatusOK, answer)
}

func (a *api) readByAnyVersion(ctx context.Context, id, number string, options rules.ReadOptions) (rules.Reading, error) {
	index, err := a.store.Index(ctx)
	if err != nil {
		return rules.Reading{}, err
	}
	readings, err := index.ReadBy(id, number, options)
	if err != nil {
		return rules.Reading{}, err
	}
	return readings[0], nil
}
