// Package admin is the operator's side of the counters. It lists them with
// their rules and their use, says which need attention, advances them, and
// carries them to a backup or to another server. The command and the HTTP
// service only show what it returns.
//
// A config.System has an [Admin] ready made.
package admin

import (
	"cmp"
	"errors"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// Errors to test for with [errors.Is]. Others wrap those of package leaser.
var (
	// ErrUnsupported means that the Admin lacks a part that the call needs.
	ErrUnsupported = errors.New("the leaser cannot show, advance or carry its counters")
	// ErrInvalidSerial means that a serial is negative or has more than 15 digits.
	ErrInvalidSerial = errors.New("invalid serial")
	// ErrInvalidFile means that a backup or a list of counters cannot be read.
	ErrInvalidFile = errors.New("invalid file")
	// ErrClosed means that an overview was asked of a closed Admin.
	ErrClosed = errors.New("the admin is closed")
	// ErrNothingLeft means that an advance would pass the rule's last serial. See [AdvanceOptions.Force].
	ErrNothingLeft = leaser.ErrPastLimit
)

// maxSerial is the highest serial of any counter.
const maxSerial = 999_999_999_999_999

// Options configures an [Admin]. Leaser is required.
type Options struct {
	// Leaser is the one that the allocator uses, so that an advance reaches its ledger too.
	Leaser leaser.Leaser
	// Redis is the leaser behind it. Backups and moves need it, and Store too. It also makes pages of a large store quick.
	Redis *leaser.Redis
	// Store holds the rules, by which counters are named and measured. Nil means that none is known.
	Store *store.Store
	// Defaults gives the prefix of the counters' keys.
	Defaults rules.Defaults
	// Clock tells the time. Nil means time.Now.
	Clock func() time.Time
}

// Admin is safe for concurrent use. Only [Admin.Overview] leaves work running, which [Admin.Close] ends.
type Admin struct {
	leaser    leaser.Leaser
	redis     *leaser.Redis
	store     *store.Store
	keyPrefix string
	now       func() time.Time
	ledgered  bool // a loss is repaired by the next lease, so a sign needs nobody

	rules    recent[ruleIndex]
	keys     recent[keyList]
	overview *survey
}

// New returns an Admin. It does no I/O.
func New(options Options) *Admin {
	if options.Clock == nil {
		options.Clock = time.Now
	}
	_, ledgered := options.Leaser.(*ledger.Leaser)
	a := &Admin{
		leaser: options.Leaser, redis: options.Redis, store: options.Store, now: options.Clock, ledgered: ledgered,
		keyPrefix: cmp.Or(options.Defaults.KeyPrefix, rules.DefaultKeyPrefix),
		rules:     newRecent[ruleIndex](byCost),
		keys:      newRecent[keyList](func(time.Duration) time.Duration { return keepKeys }),
	}
	a.overview = newSurvey(a.readOverview)
	return a
}

// Close ends the overview that is being read, if any, and waits for that. It
// closes no connection. A config.System closes its own Admin.
func (a *Admin) Close() error {
	a.overview.close()
	return nil
}
