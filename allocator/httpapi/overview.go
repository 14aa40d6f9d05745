package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/doctor"
	"github.com/seqlease/seqlease/rules/store"
)

const (
	// maxOverviewItems bounds each list of the overview.
	maxOverviewItems = 200
	lossesShownFor   = 24 * time.Hour
)

type overviewResponse struct {
	admin.Overview
	RulesTotal  int           `json:"rules_total"`
	BrokenRules []store.Entry `json:"broken_rules"`
	Losses      []eventView   `json:"losses"`
}

func (a *api) overview(w http.ResponseWriter, r *http.Request) error {
	if _, err := readQuery(r); err != nil {
		return err
	}
	counters, err := a.system.Admin.Overview(r.Context())
	if err != nil {
		return err
	}
	broken, err := a.findBrokenRules(r.Context())
	if err != nil {
		return err
	}
	answer := overviewResponse{Overview: counters, RulesTotal: len(counters.Rules), BrokenRules: broken}
	answer.Losses = a.events.newest(maxOverviewItems, func(e allocator.Event) bool {
		return e.Kind == allocator.EventLoss && a.now().Sub(e.Time) < lossesShownFor
	})
	answer.Rules = answer.Rules[:min(len(answer.Rules), maxOverviewItems)]
	return writeJSON(w, http.StatusOK, answer)
}

func (a *api) findBrokenRules(ctx context.Context) ([]store.Entry, error) {
	// Unlike a listing, an export does not hold every rule compiled at once.
	_, broken, err := a.store.Export(ctx)
	return append([]store.Entry{}, broken[:min(len(broken), maxOverviewItems)]...), err
}

type doctorResponse struct {
	Time     time.Time        `json:"time"`
	Findings []doctor.Finding `json:"findings"`
}

func (a *api) doctor(w http.ResponseWriter, r *http.Request) error {
	if _, err := readQuery(r); err != nil {
		return err
	}
	findings, err := doctor.Examine(r.Context(), a.system, doctor.Options{})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, doctorResponse{Time: time.Now(), Findings: findings})
}

type statsResponse struct {
	Time   time.Time `json:"time"`
	Issued int64     `json:"issued"`
	Stock  int64     `json:"stock"`
	Keys   int       `json:"keys"`
}

// stats asks no store, so it answers through an outage.
func (a *api) stats(w http.ResponseWriter, r *http.Request) error {
	if _, err := readQuery(r); err != nil {
		return err
	}
	stats := a.allocator.Stats()
	return writeJSON(w, http.StatusOK, statsResponse{Time: time.Now(), Issued: stats.Issued, Stock: stats.Stock, Keys: stats.Keys})
}
