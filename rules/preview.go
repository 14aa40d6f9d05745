package rules

import "time"

// Preview shows what a rule does at one moment.
type Preview struct {
	// Sample is the period's first number.
	Sample string `json:"sample"`
	// Key is the counter's key, or empty if the pattern has no serial.
	Key string `json:"key,omitempty"`
	// Capacity is how many numbers the period holds.
	Capacity int64 `json:"capacity"`
	Reset    Reset `json:"reset"`
	// NextReset is zero if the rule never resets.
	NextReset time.Time `json:"next_reset,omitzero"`
}

// Preview uses no number. Its errors are those of [Rule.Stamp].
func (r *Rule) Preview(at time.Time, vars ...Var) (Preview, error) {
	s, err := r.Stamp(at, vars...)
	if err != nil {
		return Preview{}, err
	}
	p := Preview{Sample: s.Number(r.spec.Start).String(), Reset: Never}
	if r.serialWidth > 0 {
		p.Key, p.Capacity, p.Reset, p.NextReset = s.counter.Key, r.MaxSerial()-r.spec.Start+1, r.spec.Reset, s.counter.End
	}
	return p, nil
}
