package rules

import (
	"reflect"
	"slices"
)

// Spec is a rule as a person writes it. Only Pattern is required.
type Spec struct {
	// Pattern is the layout, such as "SO{date:yyyyMMdd}{serial:6}". At most 256 bytes.
	Pattern string `json:"pattern" yaml:"pattern"`
	// Name is for display only. At most 256 bytes.
	Name string `json:"name,omitempty" yaml:"name,omitempty"`
	// Reset is how often the serial starts again. Zero means the finest unit
	// that the pattern shows, but no finer than a day.
	Reset Reset `json:"reset,omitempty" yaml:"reset,omitempty"`
	// Zone is an IANA zone name. Zero means [Defaults.Zone].
	Zone string `json:"zone,omitempty" yaml:"zone,omitempty"`
	// DayStart is when the business day begins, as "04:00" or "04:00:30". Zero means midnight.
	DayStart string `json:"day_start,omitempty" yaml:"day_start,omitempty"`
	// YearStart is when the fiscal year starts. Fiscal tokens need it.
	YearStart FiscalStart `json:"year_start,omitempty" yaml:"year_start,omitempty"`
	// YearStartDay is the day, if YearStart gives only the month, which is how a rule is stored. Zero means 1.
	YearStartDay int `json:"year_start_day,omitempty" yaml:"year_start_day,omitempty"`
	// Start is the first serial of each period. Zero means 1.
	Start int64 `json:"start,omitempty" yaml:"start,omitempty"`
	// End is the last serial of each period. Zero means the highest that fits.
	End int64 `json:"end,omitempty" yaml:"end,omitempty"`
	// Scramble prints, in place of the serial, its image under a permutation of
	// Start to End that differs for each counter. It needs [Defaults.ScrambleSecret].
	Scramble bool `json:"scramble,omitempty" yaml:"scramble,omitempty"`
	// Scope names variables that choose the counter and are not printed.
	// Numbers are then unique only within one scope.
	Scope Names `json:"scope,omitempty" yaml:"scope,omitempty,flow"`
	// Vars limits the values of variables, by name. Zero allows any.
	Vars map[string]VarLimit `json:"vars,omitempty" yaml:"vars,omitempty"`
	// Key names the Redis key outright, with no prefix. A colon and the period
	// follow it unless Reset is [Never]. Zero means that the text names the key.
	Key string `json:"key,omitempty" yaml:"key,omitempty"`
	// Retain is how long after its end a period can still be numbered: 3 to
	// 7300 days. Zero means 7 days for hourly and daily rules, else 400.
	Retain Duration `json:"retain,omitempty" yaml:"retain,omitempty"`
	// Length is the exact number of characters in every number. Zero means any.
	Length int `json:"length,omitempty" yaml:"length,omitempty"`
	// MaxLength is the most characters in a number. Zero means any.
	MaxLength int `json:"max_length,omitempty" yaml:"max_length,omitempty"`
	// Overflow is what happens when the serial fills its width. Zero means [OverflowError].
	Overflow Overflow `json:"overflow,omitempty" yaml:"overflow,omitempty"`
	// Ordered makes serials rise across all processes, at the cost of a round trip per call.
	Ordered bool `json:"ordered,omitempty" yaml:"ordered,omitempty"`
	// Gapless takes each number in its document's own SQL transaction, so that a rollback gives it back.
	Gapless bool `json:"gapless,omitempty" yaml:"gapless,omitempty"`
	// DatesRise refuses a date before that of the counter's last number. It needs Gapless.
	DatesRise bool `json:"dates_rise,omitempty" yaml:"dates_rise,omitempty"`
	// AllowOverlap waives the check that no other rule or version prints the same number.
	AllowOverlap bool `json:"allow_overlap,omitempty" yaml:"allow_overlap,omitempty"`
	// Lease sizes the ranges. Zero fields come from [Defaults.Lease].
	Lease Lease `json:"lease,omitzero" yaml:"lease,omitempty,flow"`
	// OnLoss is the answer to a sign that Redis lost the counter. Zero means [Defaults.OnLoss].
	OnLoss LossPolicy `json:"on_loss,omitempty" yaml:"on_loss,omitempty"`
	// LossSkip is how many serials [LossSkip] jumps. Zero means [Defaults.LossSkip].
	LossSkip int64 `json:"loss_skip,omitempty" yaml:"loss_skip,omitempty"`
}

// Equal reports whether two specs say the same.
func (s Spec) Equal(other Spec) bool { return reflect.DeepEqual(s.canonical(), other.canonical()) }

// canonical returns s in the form that is stored. It shares no memory with s.
func (s Spec) canonical() Spec {
	day := int(s.YearStart % 100)
	if s.YearStart.hasDay() && (s.YearStartDay == 0 || s.YearStartDay == day) {
		s.YearStart, s.YearStartDay = s.YearStart/100, day
	}
	limits := s.Vars
	s.Scope, s.Vars = append(Names(nil), s.Scope...), nil
	if len(limits) > 0 {
		s.Vars = make(map[string]VarLimit, len(limits))
	}
	for name, limit := range limits {
		s.Vars[name] = VarLimit{Values: append([]string(nil), limit.Values...), Form: limit.Form}
	}
	return s
}

// VarLimit narrows what a variable may hold. Give Values or Form.
type VarLimit struct {
	// Values lists every value allowed.
	Values []string `json:"values,omitempty" yaml:"values,omitempty,flow"`
	// Form is a regular expression, in the syntax of package regexp, that the
	// whole value must match. At most 256 bytes.
	Form string `json:"form,omitempty" yaml:"form,omitempty"`
}

func (v VarLimit) equal(other VarLimit) bool {
	return v.Form == other.Form && slices.Equal(v.Values, other.Values)
}

// Defaults are the settings that rules share. The zero value is ready to use.
type Defaults struct {
	// KeyPrefix starts the key of every counter that is named by its text.
	// Zero means [DefaultKeyPrefix].
	KeyPrefix string
	// Zone is an IANA zone name. Zero means the host's zone.
	Zone string
	// Lease sizes the ranges. Zero means adaptive, from 10 to 16,777,216 over 30 seconds.
	Lease Lease
	// OnLoss is the answer to a sign of loss. Zero means [LossRefuse].
	OnLoss LossPolicy
	// LossSkip is how many serials to jump. Zero means 1% of what is left or
	// ten leases (100 if the guard is gone), whichever is more, but at most half of what is left.
	LossSkip int64
	// ScrambleSecret keys every rule that sets Scramble. At least 16 bytes.
	ScrambleSecret Secret
}

// DefaultKeyPrefix starts counter keys unless [Defaults.KeyPrefix] is set.
const DefaultKeyPrefix = "seqlease:n:"

// Lease says how many serials to lease at a time: a fixed Size, or a size
// between Min and Max that follows what was issued in the last Horizon.
type Lease struct {
	Size    int64    `json:"size,omitempty" yaml:"size,omitempty"`
	Min     int64    `json:"min,omitempty" yaml:"min,omitempty"`
	Max     int64    `json:"max,omitempty" yaml:"max,omitempty"`
	Horizon Duration `json:"horizon,omitempty" yaml:"horizon,omitempty"`
}

// Reset is how often a serial starts again. Any letter case is accepted, and
// so are "hourly", "daily", "weekly", "monthly", "quarterly" and "yearly".
type Reset string

// The resets.
const (
	Hourly    Reset = "hour"
	Daily     Reset = "day"
	Weekly    Reset = "week"
	Monthly   Reset = "month"
	Quarterly Reset = "quarter"
	Yearly    Reset = "year"
	Never     Reset = "never"
)

// Overflow is what happens when a serial fills its width.
type Overflow string

// The overflow modes.
const (
	OverflowError Overflow = "error" // calls fail until the next period
	OverflowWiden Overflow = "widen" // the serial gains digits, up to 15, or 9 in an alphabet
)

// LossPolicy is the answer to a sign that Redis lost part of a counter.
type LossPolicy string

// The loss policies.
const (
	LossSkip   LossPolicy = "skip"   // jump ahead and carry on
	LossRefuse LossPolicy = "refuse" // stop until an operator runs seqlease recover
)
