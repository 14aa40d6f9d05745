package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// FiscalStart is when a fiscal year starts: a month, as 4, or a month and a day
// of two digits, as 406 for 6 April. In JSON and YAML that is "04-06".
type FiscalStart int

func (f FiscalStart) hasDay() bool { return f > 100 }

// String returns the form that [FiscalStart.UnmarshalText] reads.
func (f FiscalStart) String() string {
	if f.hasDay() {
		return fmt.Sprintf("%02d-%02d", f/100, f%100)
	}
	return strconv.Itoa(int(f))
}

// MarshalYAML gives an encoder a number for a month, and text for a month and day.
func (f FiscalStart) MarshalYAML() (any, error) {
	if f.hasDay() {
		return f.String(), nil
	}
	return int(f), nil
}

// MarshalJSON implements [json.Marshaler].
func (f FiscalStart) MarshalJSON() ([]byte, error) {
	value, _ := f.MarshalYAML()
	return json.Marshal(value)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *FiscalStart) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if err := f.UnmarshalText([]byte(strings.Trim(string(data), `"`))); err != nil {
		return fmt.Errorf("%w: year_start: %w", ErrInvalidRule, err)
	}
	return nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *FiscalStart) UnmarshalText(data []byte) error {
	text := strings.TrimSpace(string(data))
	month, err := strconv.Atoi(text)
	if text == "" || err == nil && month >= 0 && month <= 12 {
		*f = FiscalStart(month)
		return nil
	}
	date, err := time.Parse("1-2", text)
	if err != nil {
		return fmt.Errorf(`%.32q is not a month; use 1 to 12, or the month and then the day, as "04-06"`, text)
	}
	*f = FiscalStart(int(date.Month())*100 + date.Day())
	return nil
}

// Names is a list of variable names. In JSON and YAML it may also be one text, with commas between them.
type Names []string

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Names) UnmarshalJSON(data []byte) error {
	return n.UnmarshalYAML(func(into any) error { return json.Unmarshal(data, into) })
}

// UnmarshalYAML takes the names from a YAML decoder.
func (n *Names) UnmarshalYAML(decode func(any) error) error {
	var list []string
	var text string
	if decode(&list) == nil {
		text = strings.Join(list, ",")
	} else if decode(&text) != nil {
		return errors.New(`want a list of variable names, such as ["tenant"]`)
	}
	*n = nil
	if text == "" {
		return nil
	}
	for name := range strings.SplitSeq(text, ",") {
		*n = append(*n, strings.TrimSpace(name))
	}
	return nil
}
