package rules_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/rules"
)

const someDay = "2026-12-25T12:00:00Z"

func TestSerialsOfEveryWidthAndSize(t *testing.T) {
	for width := 1; width <= 15; width++ {
		for length := range 20 { // texts on both sides of each size at which printing changes its method
			affix := "ABCDEFGHIJKLMNOPQRST"[:length]
			s := stamp(t, rules.Spec{Pattern: fmt.Sprintf("%s{serial:%d}%[1]s", affix, width), Overflow: rules.OverflowWiden}, someDay)
			for power := int64(1); power < 1e15; power *= 10 {
				for _, serial := range []int64{power, power*10 - 1, 123456789012345 / power} {
					want := fmt.Sprintf("%s%0*d%[1]s", affix, width, serial)
					require.Equal(t, want, s.Number(serial).String())
					roomy := append(make([]byte, 0, 128), ">untouched-untouched-untouched-untouched"...)
					spare := string(roomy[:128][1+len(want):])
					require.Equal(t, ">"+want, string(s.Number(serial).AppendTo(roomy[:1])))
					require.Equal(t, spare, string(roomy[:128][1+len(want):]), "wrote past the number")
					for _, room := range []int{len(want) - 1, len(want)} {
						require.Equal(t, ">"+want, string(s.Number(serial).AppendTo(append(make([]byte, 0, 1+room), '>'))))
					}
				}
			}
		}
	}
}

func TestCheckDigitsMatchPublishedExamples(t *testing.T) {
	for _, c := range []struct{ source, check, body, digits string }{
		{"Luhn, the usual worked example", "luhn", "7992739871", "3"},
		{"Luhn, the Visa test card", "luhn", "411111111111111", "1"},
		{"Luhn, Apple's ISIN", "luhn", "US037833100", "5"},
		{"Luhn, an ISIN with inner letters", "luhn", "AU0000XVGZA", "3"},
		{"ISO 7064 MOD 97-10", "mod97", "794", "44"},
		{"IBAN GB82 WEST 1234 5698 7654 32", "mod97", "WEST12345698765432GB", "82"},
		{"ISO 11649 reference RF18 5390 0754 7034", "mod97", "5390-0754-7034-RF", "18"},
	} {
		s := stamp(t, rules.Spec{Pattern: "{var:body}{check:" + c.check + "}"}, someDay, rules.Var{Name: "body", Value: c.body})
		assert.Equal(t, c.body+c.digits, s.Number(0).String(), c.source)
	}
}

func TestRandomDigitsAreStableAndSpread(t *testing.T) {
	s := stamp(t, rules.Spec{Pattern: "{serial:6}{random:2}"}, someDay)
	counts := map[string]int{}
	for n := range s.Batch(1, 100_000).All() {
		text := n.String()
		require.Equal(t, text, string(n.AppendTo(nil)))
		counts[text[6:]]++
	}
	require.Len(t, counts, 100)
	for digits, count := range counts {
		assert.InDelta(t, 1000, count, 300, digits)
	}
}

func TestBatchStopsWhenAsked(t *testing.T) {
	batch := stamp(t, rules.Spec{Pattern: "{serial:2}"}, someDay).Batch(5, 3)
	assert.Len(t, slices.Collect(batch.All()), batch.Len())
	var got []int64
	for n := range batch.All() {
		if got = append(got, n.Serial()); len(got) == 2 {
			break
		}
	}
	assert.Equal(t, []int64{5, 6}, got)
	assert.Empty(t, rules.Number{}.String())
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	rule := compile(t, rules.Spec{Pattern: "SO{date:yyyyMMdd}{serial:3}{check:luhn}"})
	good := stamp(t, rule.Spec(), someDay).Number(124).String()
	for number, want := range map[string]string{
		"SO2026":                    "it has 6 characters, not 14",
		"PO" + good[2:]:             `position 1: found "PO" in place of "SO"`,
		good[:12] + "5" + good[13:]: "check digits do not match",
		good[:10] + "+12" + "0":     "in place of digits",
	} {
		_, err := rule.Parse(number)
		assert.ErrorIs(t, err, rules.ErrInvalidNumber)
		assert.ErrorContains(t, err, want)
	}
	_, err := compile(t, rules.Spec{Pattern: "{date:yyyyMMdd}{serial:1}"}).Parse("202602291")
	assert.ErrorContains(t, err, "does not exist")
}

func TestPatternWithNoSerialPrintsAndParses(t *testing.T) {
	spec := rules.Spec{Pattern: "{var:style:8}{var:colour:3}{var:size:3}"}
	s := stamp(t, spec, someDay, rules.Var{Name: "style", Value: "62X19001"}, rules.Var{Name: "colour", Value: "001"}, rules.Var{Name: "size", Value: "46A"})
	assert.Equal(t, "62X1900100146A", s.Number(1).String())
	parsed, err := compile(t, spec).Parse("62X1900100146A")
	require.NoError(t, err)
	assert.Equal(t, rules.Parsed{Vars: map[string]string{"style": "62X19001", "colour": "001", "size": "46A"}}, parsed)
}
