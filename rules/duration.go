package rules

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const oneDay = 24 * time.Hour

// Duration is a [time.Duration] whose text form also has days, as in "30d".
type Duration time.Duration

var errDuration = errors.New("want a positive duration with its unit, such as 500ms, 30s, 12h or 30d")

// String returns the text form.
func (d Duration) String() string {
	if d != 0 && time.Duration(d)%oneDay == 0 {
		return strconv.FormatInt(int64(time.Duration(d)/oneDay), 10) + "d"
	}
	return time.Duration(d).String()
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	s := strings.TrimSpace(string(text))
	if days, ok := strings.CutSuffix(s, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		if err != nil {
			return errDuration
		}
		s = strconv.FormatUint(n*24, 10) + "h"
	}
	parsed, err := time.ParseDuration(s)
	if err != nil || parsed <= 0 {
		return errDuration
	}
	*d = Duration(parsed)
	return nil
}
