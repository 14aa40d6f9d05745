package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/seqlease/seqlease/rules"
)

const olderForm = "name:…,prefix:…,time:…,seq:…,seq_len:…"

var olderFields = []string{"name", "prefix", "time", "seq", "seq_len"}

// decodeOlderForm reads the values of earlier numbering systems, such as
// "name:Orders,prefix:SO,time:YYYYMMDD,seq:seq_so,seq_len:6". They count on one key forever.
func decodeOlderForm(value string) (rules.Spec, error) {
	fields, err := splitOlderForm(value)
	spec := rules.Spec{Pattern: fields["prefix"], Name: fields["name"], Key: fields["seq"], Reset: rules.Never}
	if err != nil {
		return spec, err
	}
	if _, err := strconv.Atoi(fields["seq_len"]); err != nil || spec.Key == "" {
		return spec, errors.New("it needs seq, the counter's key, and seq_len, a number; write " + olderForm)
	}
	if fields["time"] != "" {
		spec.Pattern += "{date:" + fields["time"] + "}"
	}
	spec.Pattern += "{serial:" + fields["seq_len"] + "}"
	return spec, nil
}

func splitOlderForm(value string) (map[string]string, error) {
	fields := map[string]string{}
	for item := range strings.FieldsFuncSeq(value, func(c rune) bool { return c == ',' || c == '，' }) {
		colon := strings.IndexAny(item, ":：")
		if colon < 0 {
			return fields, fmt.Errorf("%.40q is not field:value; write JSON or %s", item, olderForm)
		}
		name, text := strings.ToLower(strings.TrimSpace(item[:colon])), item[colon+1:]
		if wide, ok := strings.CutPrefix(item[colon:], "："); ok {
			text = wide
		}
		switch _, twice := fields[name]; {
		case !slices.Contains(olderFields, name):
			return fields, fmt.Errorf("%.40q is not a field; write %s", name, olderForm)
		case twice:
			return nil, fmt.Errorf("%s is given twice; remove one", name)
		case name != "name" && strings.ContainsAny(text, "{}"):
			return fields, fmt.Errorf("%s holds a brace; remove it, or store the rule as JSON", name)
		}
		fields[name] = strings.TrimSpace(text)
	}
	return fields, nil
}
