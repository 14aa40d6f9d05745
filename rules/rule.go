package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// Rule is a compiled [Spec]. It never changes and is safe for concurrent use.
type Rule struct {
	id        string
	written   Spec
	spec      Spec // with every default filled in
	keyPrefix string
	calendar  calendar
	text, key layout
	vars      parts // those in the pattern, then those of the scope
	printed   int   // how many of them are in the pattern
	serial    *part // noSerial if the pattern has none

	scrambler   *scrambler // nil unless the rule scrambles
	fingerprint string

	latest atomic.Pointer[interval] // the last one used, which most stamps can share
}

var noSerial = &part{form: form{kind: serial, alphabet: decimal}}

// Compile checks spec and prepares it for printing. It refuses a rule that
// could print one number twice. Its errors wrap [ErrInvalidRule].
func Compile(id string, spec Spec, defaults Defaults) (*Rule, error) {
	r, err := CompileRecorded(id, spec, defaults)
	if err != nil {
		return nil, err
	}
	if err := r.missingSecret(); err != nil {
		return nil, err
	}
	return r, nil
}

// CompileRecorded is [Compile] for a version that others may have issued from.
// One that scrambles needs no secret to stand in a [Set], but without it
// [Rule.Stamp] and [Rule.Read] fail with [ErrNoSecret].
func CompileRecorded(id string, spec Spec, defaults Defaults) (*Rule, error) {
	spec = spec.canonical()
	r := &Rule{id: id, written: spec, spec: spec, serial: noSerial}
	if err := r.compile(defaults); err != nil {
		return nil, fmt.Errorf("%w %.128q: %w", ErrInvalidRule, id, err)
	}
	return r, nil
}

// ID returns the id that the rule was compiled under.
func (r *Rule) ID() string { return r.id }

// Spec returns the rule as it was written, with its keywords in their usual spelling.
func (r *Rule) Spec() Spec { return r.written.canonical() }

// Effective returns the rule with every default that applies filled in.
// Its Scope and Vars are the rule's own, and must not be changed.
func (r *Rule) Effective() Spec { return r.spec }

// Vars returns the names of the rule's variables: the pattern's in order, then the scope's.
func (r *Rule) Vars() []string { return r.vars.variables() }

// SerialWidth returns N of {serial:N}, or 0 if the pattern has no serial.
func (r *Rule) SerialWidth() int { return r.serial.width }

// MaxSerial returns the highest serial that the rule prints, or 0 if it has none.
func (r *Rule) MaxSerial() int64 { return r.serial.last }

// Radix returns the base in which serials are printed: 10, 32 or 36.
func (r *Rule) Radix() int { return int(r.serial.alphabet.radix()) }

// Fingerprint names the way in which the rule prints a serial: its alphabet, and
// the secret and range of its scramble. It is empty for plain decimal. Two ways
// can print different serials alike, so a counter must only ever serve one.
func (r *Rule) Fingerprint() string { return r.fingerprint }

func (r *Rule) compile(defaults Defaults) (err error) {
	s := &r.spec
	if err := cmp.Or(checkID(r.id), checkText("name", s.Name, maxTextBytes), checkKey("key", s.Key)); err != nil {
		return err
	}
	parsed, err := parsePattern(s.Pattern)
	if err != nil {
		return err
	}
	r.text.parts = slices.Clone(parsed) // without the room to spare, which many rules would multiply
	if i := parsed.index(serial); i >= 0 {
		r.serial = &r.text.parts[i]
	}
	if defaults, err = defaults.resolve(); err != nil {
		return err
	}
	own, err := Defaults{Zone: s.Zone, Lease: s.Lease, OnLoss: s.OnLoss, LossSkip: s.LossSkip}.over(defaults)
	if err != nil {
		return err
	}
	r.keyPrefix, s.Zone, s.Lease, s.OnLoss, s.LossSkip = defaults.KeyPrefix, own.Zone, own.Lease, own.OnLoss, own.LossSkip
	for _, step := range []func() error{
		r.compileCalendar, r.compileReset, r.compileRetain, r.compileOverflow, r.compileLength,
		r.compileRange, r.compileChecks, r.compileVars, r.compileGapless, r.refuseAmbiguity,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	r.compileKey()
	r.written.Overflow, r.written.OnLoss = fold(r.written.Overflow), fold(r.written.OnLoss)
	r.compileCoding(defaults.ScrambleSecret)
	return nil
}

func (r *Rule) compileCalendar() (err error) {
	s := &r.spec
	switch {
	case s.YearStart == 0 && r.text.shows(fiscalStart, fiscalEnd):
		return errors.New("year_start: a fiscal token needs it; give the fiscal year's first month, such as 4")
	case s.YearStart == 0 && s.YearStartDay != 0:
		return errors.New(`year_start: it has a day but no month; give both, as "04-06"`)
	case s.YearStart.hasDay():
		return errors.New("year_start: it and year_start_day give different days; remove one")
	case s.YearStart < 0 || s.YearStart > 12:
		return fmt.Errorf("year_start: %d is not a month; use 1 to 12", s.YearStart)
	}
	s.YearStart = max(s.YearStart, 1)
	start := monthDay{time.Month(s.YearStart), cmp.Or(s.YearStartDay, 1)}
	if days := dateOf(2001, start.month+1, 0).Day(); start.day < 1 || start.day > days {
		return fmt.Errorf("year_start: not every %s has a day %d; use 1 to %d", start.month, start.day, days)
	}
	r.calendar.yearStart = start
	if r.calendar.zone, err = loadZone(s.Zone); err != nil {
		return err
	}
	r.calendar.dayStart, err = parseDayStart(s.DayStart)
	r.text.calendar, r.key.calendar = r.calendar, r.calendar
	return err
}

func (r *Rule) compileRetain() error {
	s := &r.spec
	switch retain := time.Duration(s.Retain); {
	case retain != 0 && (retain < 3*oneDay || retain > 7300*oneDay):
		return fmt.Errorf("retain: %s is out of range; use 3d to 7300d", s.Retain)
	case s.Reset == Never:
		s.Retain = 0
	case s.Reset == Hourly || s.Reset == Daily:
		s.Retain = cmp.Or(s.Retain, Duration(7*oneDay))
	default:
		s.Retain = cmp.Or(s.Retain, Duration(400*oneDay))
	}
	return nil
}

func (r *Rule) compileRange() error {
	s := &r.spec
	s.Start = cmp.Or(s.Start, 1)
	if r.serial == noSerial {
		if s.End != 0 || s.Scramble || s.Scope != nil {
			return errors.New("pattern: end, scramble and scope need a serial; add {serial:N} or remove them")
		}
		return nil
	}
	highest := r.serial.alphabet.highest(r.serial.most)
	switch {
	case s.Start < 1 || s.Start > highest:
		return fmt.Errorf("start: %d does not fit the serial; use 1 to %d", s.Start, highest)
	case s.End != 0 && (s.End < s.Start || s.End > highest):
		return fmt.Errorf("end: %d is below start or does not fit the serial; use %d to %d", s.End, s.Start, highest)
	}
	r.serial.first, r.serial.last = s.Start, cmp.Or(s.End, highest)
	return nil
}

// compileGapless refuses what has no meaning when the ledger gives out serials one by one.
func (r *Rule) compileGapless() error {
	s := &r.written
	switch {
	case s.DatesRise && !s.Gapless:
		return errors.New("dates_rise: only a gapless rule knows the date of its last number; add gapless: true or remove it")
	case !s.Gapless:
	case r.serial == noSerial:
		return errors.New("gapless: the pattern has no serial; add {serial:N}")
	case s.Scramble:
		return errors.New("gapless: scrambled numbers would look full of gaps; remove scramble")
	case r.text.has(random):
		return errors.New("gapless: a number must follow from its serial, and random digits do not; remove them, or use {check:luhn}")
	case s.Lease != Lease{}:
		return errors.New("gapless: it leases nothing; remove lease")
	case s.OnLoss != "" || s.LossSkip != 0:
		return errors.New("gapless: Redis plays no part in it, so there is no loss to answer; remove on_loss and loss_skip")
	default:
		r.spec.Lease, r.spec.OnLoss, r.spec.LossSkip = Lease{}, "", 0
	}
	return nil
}

func (r *Rule) compileCoding(secret Secret) {
	if r.spec.Scramble && secret.IsZero() {
		return
	}
	if r.spec.Scramble {
		r.scrambler = newScrambler(secret, r.serial.first, r.serial.last)
	}
	r.fingerprint = r.coding().fingerprint(secret)
}

func (r *Rule) missingSecret() error {
	if r.spec.Scramble && r.scrambler == nil {
		return fmt.Errorf("%w %q: scramble: %w; set SEQLEASE_SCRAMBLE_SECRET or scramble_secret_file, or Defaults.ScrambleSecret in Go",
			ErrInvalidRule, r.id, ErrNoSecret)
	}
	return nil
}
