package invoices

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/audit"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
)

// TestTheManualsExample runs the Go of docs/invoices.md.
func TestTheManualsExample(t *testing.T) {
	t.Parallel()
	s := newShop(t, sqltest.Postgres, startServer(t, sqltest.Postgres))
	s.server.Exec(s.url, "CREATE TABLE invoices (ref text, number text)")
	sys := s.open(invoice)
	ctx, numbers, db, scope := t.Context(), sys.Allocator, s.db, []rules.Var{acme}

	seq, err := numbers.Sequence(ctx, "invoice", rules.Var{Name: "tenant", Value: "acme"})
	require.NoError(t, err)
	tx, err := db.BeginTx(ctx, nil)
	require.NoError(t, err)
	defer tx.Rollback() //nolint:errcheck // after a commit it has nothing to do
	number, err := seq.TakeIn(ctx, sqlledger.InTx(tx), allocator.Document{Ref: "order-8412"})
	require.NoError(t, err)
	_, err = tx.ExecContext(ctx, "INSERT INTO invoices (ref, number) VALUES ($1, $2)", "order-8412", number)
	require.NoError(t, err)
	err = tx.Commit()
	require.NoError(t, err)

	var file strings.Builder
	receipt, err := audit.Void(ctx, sys, audit.Cancellation{Number: number.String(), Scope: scope, Who: "ann", Reason: "wrong customer"})
	require.NoError(t, err)
	report, err := audit.Run(ctx, sys, audit.Query{Rule: "invoice", From: "2026-01-01"})
	require.NoError(t, err)
	err = report.WriteCSV(&file)
	require.NoError(t, err)
	assert.Equal(t, strings.NewReplacer("YYYY", today.Format("2006"), "TIME", receipt.Time.Format(time.RFC3339)).Replace(
		"\uFEFFrow,rule,period,vars,first,last,first_serial,last_serial,total,void,net,cause,ref,who,time,detail\n"+
			"series,invoice,YYYY-01-01,tenant=acme,INV-YYYY-00001,INV-YYYY-00001,1,1,1,1,0,,,,,\n"+
			"void,invoice,YYYY-01-01,tenant=acme,INV-YYYY-00001,INV-YYYY-00001,1,1,,,,,order-8412,ann,TIME,wrong customer\n"), file.String())
}

// commandAndService uses the program itself, with Redis stopped.
func commandAndService(t *testing.T, s *shop) {
	file := harness.File(t, `{zone: UTC, rules: {invoice: {pattern: "INV-{date:yyyy}-{serial:5}", scope: [tenant], gapless: true, dates_rise: true}}}`)
	const token = "Authorization: Bearer an-admin-token-of-some-length"
	command := harness.Seqlease(t, "SEQLEASE_CONFIG="+file, "SEQLEASE_REDIS_URL="+s.redis.URL(), "SEQLEASE_LEDGER_URL="+s.url,
		"SEQLEASE_ADMIN_TOKEN=an-admin-token-of-some-length")
	s.redis.Kill()
	assert.Contains(t, command.Run("next invoice --var tenant=acme --ref order-1"), inv("00001"))
	for line, status := range map[string]int{
		"next invoice --var tenant=acme": 2, "next invoice --var tenant=acme --ref a -n 2": 2, "next invoice --var tenant=acme --ref=": 2,
		"void " + inv("00001") + " --var tenant=acme": 2, "void " + inv("00002") + " --var tenant=acme --reason x": 1,
		"audit invoice --from yesterday": 2, "audit invoice --csv --json": 2, "audit invoice --json": 0,
	} {
		assert.Equal(t, status, command.Try(line).Status, line)
	}

	service := command.Serve()
	ask := func(request string, status int, want string, headers ...string) string {
		t.Helper()
		answer, err := service.Send(request, headers...)
		require.NoError(t, err)
		assert.Equal(t, status, answer.Status, request)
		assert.Contains(t, answer.Body, want)
		return answer.Body
	}
	const draw = `POST /v1/rules/invoice/next {"vars":{"tenant":"acme"}`
	ask("GET /readyz", http.StatusOK, "")
	ask(draw+`,"ref":"order-1"}`, http.StatusOK, inv("00001"))
	ask(draw+`,"ref":"=1+1"}`, http.StatusOK, inv("00002"), `Idempotency-Key: "abc"`)
	ask(draw+`}`, http.StatusBadRequest, "ref_needed")
	ask(draw+`,"ref":"order-1","at":"`+today.AddDate(-1, 6, 0).Format(time.DateOnly)+`"}`, http.StatusConflict, "ref_conflict")

	void := `POST /v1/void {"vars":{"tenant":"acme"},"reason":"@typo","who":"ann","number":"`
	ask(void+inv(`00002"}`), http.StatusUnauthorized, "")
	ask(void+inv(`00003"}`), http.StatusConflict, "not_issued", token)
	ask(void+inv(`00002"}`), http.StatusOK, `"who":"ann (HTTP, 127.0.0.1)"`, token)
	ask("GET /v1/rules/invoice/audit?format=csv", http.StatusOK, `,'=1+1,"ann (HTTP, 127.0.0.1)",`)
	ask("GET /v1/rules/invoice/audit?to=soon", http.StatusBadRequest, "invalid_request")
	var report audit.Report
	require.NoError(t, json.Unmarshal([]byte(ask("POST /v1/rules/invoice/audit?var=tenant=acme "+inv("00002"), http.StatusOK, "")), &report))
	assert.Equal(t, []string{inv("00002..") + inv("00002 1/1/0"), "1-1 never_saved order-1"}, summary(report.Series[0]))
	assert.Regexp(t, `(?s)=1\+1.*@typo`, command.Run("explain "+inv("00002")+" --var tenant=acme"))
}
