package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

const maxAttention = 200

// urgency lists the states that need attention, worst first.
var urgency = []State{StateStopped, StateFull, StateRunningOut, StateBroken, StateFilling, StateInDoubt}

// Overview is one pass over all counters.
type Overview struct {
	// Counters is how many there are.
	Counters int `json:"counters"`
	// Attention holds the counters that need it, worst first, and at most 200 of
	// AttentionTotal. Once its period is over, only a stopped or broken one does.
	Attention      []Counter `json:"attention"`
	AttentionTotal int       `json:"attention_total"`
	// Rules holds each rule that has a current counter, fullest first.
	Rules  []RuleUse `json:"rules"`
	ReadAt time.Time `json:"read_at"`
}

// RuleUse is how much of its capacity a rule has used in periods that are not over.
type RuleUse struct {
	Rule     string  `json:"rule"`
	Counters int     `json:"counters"`
	Fullest  Counter `json:"fullest"`
}

// Overview says what needs attention. Callers share one pass, so they must not
// change its slices. A pass is reused for 20 times as long as it took. One that
// took a second or more is also returned while the next one runs. None is
// returned after 15 minutes, after an advance, or once a later pass has failed.
func (a *Admin) Overview(ctx context.Context) (Overview, error) { return a.overview.get(ctx) }

func (a *Admin) readOverview(ctx context.Context) (Overview, error) {
	readAt := a.now()
	page, err := a.Counters(ctx, Query{})
	if err != nil {
		return Overview{}, err
	}
	attention := needAttention(page.Counters)
	return Overview{
		Counters: page.Total, Rules: useByRule(page.Counters), ReadAt: readAt,
		Attention: append([]Counter{}, attention[:min(len(attention), maxAttention)]...), AttentionTotal: len(attention),
	}, nil
}

func needAttention(counters []Counter) (found []Counter) {
	for _, c := range counters {
		if c.State == StateStopped || c.State == StateBroken || c.State != StateOK && !c.Ended {
			found = append(found, c)
		}
	}
	slices.SortFunc(found, func(a, b Counter) int {
		return cmp.Or(slices.Index(urgency, a.State)-slices.Index(urgency, b.State), a.RunsOutAt.Compare(b.RunsOutAt), fullerFirst(a, b))
	})
	return found
}

func useByRule(counters []Counter) []RuleUse {
	byRule := map[string]RuleUse{}
	for _, c := range counters {
		if c.Rule == "" || c.Ended || c.Used == nil {
			continue
		}
		use := byRule[c.Rule]
		if use.Counters == 0 || fullerFirst(c, use.Fullest) < 0 {
			use.Rule, use.Fullest = c.Rule, c
		}
		use.Counters++
		byRule[c.Rule] = use
	}
	uses := slices.AppendSeq([]RuleUse{}, maps.Values(byRule))
	slices.SortFunc(uses, func(a, b RuleUse) int { return fullerFirst(a.Fullest, b.Fullest) })
	return uses
}

func fullerFirst(a, b Counter) int {
	return cmp.Or(cmp.Compare(b.share(), a.share()), cmp.Compare(a.Key, b.Key))
}

func (c Counter) share() float64 {
	if c.Used == nil {
		return 0
	}
	return *c.Used
}
