package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seqlease/seqlease/internal/records"
	"github.com/seqlease/seqlease/rules"
)

// saved is what [Query.Used] holds of one series.
type saved struct {
	once, again     serialSet
	lowest, highest Number
}

func (a *auditor) readUsed(ctx context.Context) error {
	if a.query.Used == nil {
		return nil
	}
	var versions rules.Set
	versions.Add(a.versions[0])
	for _, earlier := range slices.Backward(a.versions[1:]) {
		versions.AddRetired(earlier)
	}
	for record, err := range records.Read(a.query.Used, records.Options{Rules: &versions, Rule: a.query.Rule, Scope: a.query.Vars}) {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, records.ErrUnknown):
			a.report.NeedsPerson = true
			detail := strings.TrimPrefix(err.Error(), fmt.Sprintf("%v: line %d: ", records.ErrInvalid, record.Line))
			a.report.Unread = append(a.report.Unread, Unread{Line: record.Line, Text: record.Number, Detail: detail})
			err = a.countFinding()
		case err != nil:
			err = fmt.Errorf("%w: the list of saved numbers: %w", ErrInvalidRequest, err)
		default:
			err = a.keep(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *auditor) keep(record records.Record) error {
	n, file := Number{Serial: record.Serial, Text: record.Number}, a.files[record.Key]
	if file == nil {
		if len(a.files) == maxFindings {
			return fmt.Errorf("%w: the saved numbers lie in more than %d series; split the list", ErrInvalidRequest, maxFindings)
		}
		file = &saved{once: serialSet{}, again: serialSet{}, lowest: n}
		a.files[record.Key] = file
	}
	if !file.once.add(n.Serial) {
		file.again.add(n.Serial)
	}
	if n.Serial < file.lowest.Serial {
		file.lowest = n
	}
	if n.Serial > file.highest.Serial {
		file.highest = n
	}
	return nil
}
