// Command corpus writes what a release prints for seeded rules.
// Copy this folder into a checkout of that release, and there:
//
//	go run ./corpus > RELEASE.jsonl
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/seqlease/seqlease/rules"
)

type line struct {
	Spec        rules.Spec  `json:"spec"`
	At          time.Time   `json:"at"`
	Vars        []rules.Var `json:"vars,omitempty"`
	Serial      int64       `json:"serial"`
	Text        string      `json:"text"`
	Key         string      `json:"key"`
	End         int64       `json:"end,omitempty"`
	Expire      int64       `json:"expire,omitempty"`
	Max         int64       `json:"max"`
	Fingerprint string      `json:"fingerprint,omitempty"`
	Parsed      string      `json:"parsed,omitempty"`
}

var random = rand.New(rand.NewPCG(1, 2))

func pick[T any](choices ...T) T { return choices[random.IntN(len(choices))] }

func main() {
	count := flag.Int("n", 600, "how many lines to write")
	flag.Parse()
	out := json.NewEncoder(os.Stdout)
	for written := 0; written < *count; {
		if l, ok := draw(); ok {
			if err := out.Encode(l); err != nil {
				log.Fatal(err)
			}
			written++
		}
	}
}

func drawSpec() rules.Spec {
	tokens := []string{pick("{serial:1}", "{serial:4}", "{serial:6}", "{serial:9}", "{serial:14}",
		"{serial:8}", "{serial:5:base32}", "{serial:4:base36}")}
	for range random.IntN(7) {
		tokens = append(tokens, pick("SO", "-", "RF", "%Y", "单", "7", ": ", "{date:yyyy}", "{date:yyMM}", "{date:YYYYMMDD}", "{date:dd}",
			"{date:yyMMMM}", "{date:yyMMDDDD}", "{date:yyyyyy}", "{date:yyyy年MM月dd日}", "{date:HH}", "{date:HH:mm:ss}", "{isoyear}W{isoweek}",
			"{fy:YYYY}", "{fy:yy}", "{fyend:yy}", "{fyend:yyyy}", "{var:a}", "{var:b:2}", "{check:luhn}", "{check:mod97}", "{check:MOD97}",
			"{date:M}", "{date:yyyy/M/d}", "{date:yyMMM}", "{date:yyDDD}", "{month:roman}", "{fy:yy}Q{quarter}", "{buddhist:yy}", "ΑΒΓ",
			"{check:gs1}", "{check:s10}", "{check:fi}", "{check:ch}", "{check:be}", "RF{check:rf}"))
	}
	random.Shuffle(len(tokens), func(i, j int) { tokens[i], tokens[j] = tokens[j], tokens[i] })
	// Through JSON, since that is the form that every release reads alike.
	text, err := json.Marshal(map[string]any{
		"pattern":        strings.Join(tokens, ""),
		"reset":          pick("", "", "hour", "day", "week", "month", "quarter", "year", "never"),
		"zone":           pick("", "Europe/Berlin", "Asia/Kathmandu", "America/Sao_Paulo"),
		"day_start":      pick("", "", "04:00", "02:30"),
		"year_start":     pick(0, 1, 4, 10),
		"year_start_day": pick(0, 0, 6),
		"start":          pick(0, 0, 5),
		"end":            pick(0, 0, 0, 7000),
		"scramble":       pick(false, false, true),
		"scope":          pick(nil, nil, []string{"t"}, []string{"t", "u"}),
		"vars":           pick(nil, nil, nil, map[string]rules.VarLimit{"t": {Values: []string{"SH", "x:y%z"}}}, map[string]rules.VarLimit{"a": {Form: "[A-Z0-9]+"}}),
		"key":            pick("", "", "k"),
		"max_length":     pick(0, 0, 0, 24),
		"overflow":       pick("", "", "widen"),
	})
	var spec rules.Spec
	if err := errors.Join(err, json.Unmarshal(text, &spec)); err != nil {
		log.Fatal(err)
	}
	return spec
}

func draw() (line, bool) {
	l := line{Spec: drawSpec(), At: time.Unix(1_500_000_000+random.Int64N(400_000_000), 0).UTC()}
	rule, err := rules.Compile("r", l.Spec, rules.Defaults{Zone: "UTC", ScrambleSecret: rules.NewSecret("the secret of the corpus")})
	if err != nil {
		return l, false
	}
	for _, name := range rule.Vars() {
		l.Vars = append(l.Vars, rules.Var{Name: name, Value: pick("SH", "a-", "上海", "42", "x:y%z", "A\u200b")})
	}
	stamp, err := rule.Stamp(l.At, l.Vars...)
	if err != nil {
		return l, false
	}
	l.Max, l.Fingerprint = rule.MaxSerial(), rule.Fingerprint()
	l.Serial = 1 + random.Int64N(min(l.Max, pick[int64](9, 1e4, 1e8, 1e15)))
	l.Serial = max(l.Serial, l.Spec.Start)
	counter := stamp.Counter()
	l.Text, l.Key, l.End, l.Expire = stamp.Number(l.Serial).String(), counter.Key, max(counter.End.Unix(), 0), max(counter.ExpireAt.Unix(), 0)
	parsed, err := rule.Read(l.Text, rules.ReadOptions{Scope: l.Vars})
	if err != nil {
		log.Fatal(err)
	}
	if !parsed.Time.IsZero() {
		l.Parsed = parsed.Time.Format(time.RFC3339)
	}
	return l, true
}
