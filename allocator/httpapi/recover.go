package httpapi

import (
	"errors"
	"net/http"
	"strings"

	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/records"
)

const maxRecoveryBytes = 8 << 20

type briefDiagnosis struct {
	Stopped bool `json:"stopped"`
	admin.Stop
}

func (a *api) diagnose(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "brief")
	if err != nil {
		return err
	}
	brief, err := boolParameter(query, "brief")
	if err != nil {
		return err
	}
	if brief {
		return a.diagnoseBriefly(w, r)
	}
	diagnosis, err := a.system.Admin.Diagnose(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, diagnosis)
}

// diagnoseBriefly reads no counter, so it knows only of the register, and of the stops that this process has met.
func (a *api) diagnoseBriefly(w http.ResponseWriter, r *http.Request) error {
	stop, err := a.system.Admin.Stop(r.Context())
	switch {
	case err != nil:
		return err
	case stop != nil:
		return writeJSON(w, http.StatusOK, briefDiagnosis{true, *stop})
	case a.allocator.Stats().Stopped > 0:
		return writeJSON(w, http.StatusOK, briefDiagnosis{true, admin.Stop{Summary: "This server has met a counter that is stopped."}})
	}
	return writeJSON(w, http.StatusOK, briefDiagnosis{false, admin.Stop{Summary: "Nothing is known to be stopped."}})
}

type recoveryRequest struct {
	Server        string `json:"server"`
	Skip          *int64 `json:"skip"`
	Records       string `json:"records"`
	Complete      bool   `json:"complete"`
	NoFutureDates bool   `json:"no_future_dates"`
}

func (a *api) recover(w http.ResponseWriter, r *http.Request) (err error) {
	var req recoveryRequest
	if err := readJSONUpTo(w, r, &req, maxRecoveryBytes); err != nil {
		return err
	}
	if req.Server == "" || req.Skip == nil {
		return badRequest(`give the "server" of GET /v1/recovery, and as "skip" the most serials that any one counter can have lost`)
	}
	recovery := admin.Recovery{Server: req.Server, Skip: *req.Skip, Complete: req.Complete, NoFutureDates: req.NoFutureDates}
	if req.Records != "" {
		recovery.Records, err = a.system.Admin.ReadRecords(r.Context(), strings.NewReader(req.Records))
	}
	var done admin.Recovered
	if err == nil {
		done, err = a.system.Admin.Recover(r.Context(), recovery)
	}
	switch {
	case errors.Is(err, counter.ErrStale):
		return refuse(codeStaleRecovery, "the server has changed since it was diagnosed, or has been recovered already; look again")
	case errors.Is(err, counter.ErrSkipNeeded), errors.Is(err, records.ErrInvalid):
		return badRequest("%v", err)
	case err != nil:
		return err
	}
	return writeJSON(w, http.StatusOK, done)
}
