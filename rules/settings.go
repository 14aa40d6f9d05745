package rules

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must resolve on a host with no zone database
	"unicode"
	"unicode/utf8"

	"github.com/seqlease/seqlease/internal/sizing"
)

const (
	maxIDBytes   = 128
	maxTextBytes = 256
	maxLeaseSize = sizing.MaxSize
)

var defaultLease = Lease{Min: sizing.DefaultMin, Max: sizing.DefaultMax, Horizon: Duration(sizing.DefaultHorizon)}

func (d Defaults) resolve() (Defaults, error) {
	d.KeyPrefix = cmp.Or(d.KeyPrefix, DefaultKeyPrefix)
	if err := checkKey("key_prefix", d.KeyPrefix); err != nil {
		return d, err
	}
	if err := d.ScrambleSecret.check(); err != nil {
		return d, err
	}
	return d.over(Defaults{Zone: "Local", Lease: defaultLease, OnLoss: LossRefuse})
}

// over checks the settings in d and fills the unset ones from base.
func (d Defaults) over(base Defaults) (Defaults, error) {
	d.Zone = cmp.Or(d.Zone, base.Zone)
	if _, err := loadZone(d.Zone); err != nil {
		return d, err
	}
	d.OnLoss = cmp.Or(fold(d.OnLoss), base.OnLoss)
	if d.OnLoss != LossSkip && d.OnLoss != LossRefuse {
		return d, fmt.Errorf("on_loss: %.32q is not a policy; use skip or refuse", d.OnLoss)
	}
	d.LossSkip = cmp.Or(d.LossSkip, base.LossSkip)
	if d.LossSkip < 0 || d.LossSkip > maxSerial {
		return d, fmt.Errorf("loss_skip: %d is out of range; use 1 to %d", d.LossSkip, int64(maxSerial))
	}
	var err error
	d.Lease, err = d.Lease.over(base.Lease)
	return d, err
}

func (l Lease) over(base Lease) (Lease, error) {
	switch {
	case l == Lease{}:
		return base, nil
	case min(l.Size, l.Min, l.Max) < 0 || max(l.Size, l.Min, l.Max) > maxLeaseSize:
		return l, fmt.Errorf("lease: a size is out of range; use 1 to %d", maxLeaseSize)
	case l.Size != 0 && l != Lease{Size: l.Size}:
		return l, errors.New("lease: size is fixed, so it cannot stand with min, max or horizon; keep one form")
	case l.Size != 0:
		return l, nil
	case base.Size != 0:
		base = defaultLease
	}
	// A bound given alone moves the inherited other bound out of its way.
	l.Max = cmp.Or(l.Max, max(base.Max, l.Min))
	l.Min = cmp.Or(l.Min, min(base.Min, l.Max))
	l.Horizon = cmp.Or(l.Horizon, base.Horizon)
	if l.Min > l.Max {
		return l, fmt.Errorf("lease: min %d is above max %d; lower min or raise max", l.Min, l.Max)
	}
	if h := time.Duration(l.Horizon); h < 100*time.Millisecond || h > oneDay {
		return l, fmt.Errorf("lease: horizon %s is out of range; use 100ms to 24h", l.Horizon)
	}
	return l, nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Reset) UnmarshalText(text []byte) error {
	switch word := fold(Reset(text)); word {
	case "", Hourly, Daily, Weekly, Monthly, Quarterly, Yearly, Never:
		*r = word
	case "daily":
		*r = Daily
	case "hourly", "weekly", "monthly", "quarterly", "yearly":
		*r = word[:len(word)-len("ly")]
	default:
		return fmt.Errorf("%.32q is not a reset; use hour, day, week, month, quarter, year or never", text)
	}
	return nil
}

func fold[S ~string](word S) S { return S(strings.ToLower(strings.TrimSpace(string(word)))) }

// zones spares each of thousands of rules a read of the zone database.
var zones sync.Map // name → *time.Location

func loadZone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("zone: %.64q is not known; use an IANA name such as Asia/Shanghai or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

func parseDayStart(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	layout := "15:04"
	if strings.Count(text, ":") > 1 {
		layout = time.TimeOnly
	}
	t, err := time.Parse(layout, text)
	if err != nil || t.Nanosecond() != 0 {
		return 0, fmt.Errorf(`day_start: %.32q is not a time of day; use "04:00" or "04:00:30"`, text)
	}
	return t.Sub(t.Truncate(oneDay)), nil
}

func checkText(field, text string, maxBytes int) error {
	switch {
	case len(text) > maxBytes:
		return fmt.Errorf("%s: %d bytes is too long; use at most %d", field, len(text), maxBytes)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s: the text is not UTF-8; save it as UTF-8", field)
	}
	for i, c := range []rune(text) {
		if unicode.IsControl(c) || c == '\uFEFF' {
			return fmt.Errorf("%s: position %d: %U is a control character; remove it", field, i+1, c)
		}
	}
	return nil
}

func checkID(id string) error {
	if id == "" || id != strings.TrimSpace(id) {
		return errors.New("id: it is empty or has a space at one end; use a name such as order")
	}
	return checkText("id", id, maxIDBytes)
}

// checkKey refuses braces because they would part a counter from its guard in a Cluster.
func checkKey(field, key string) error {
	if strings.ContainsAny(key, "{}") {
		return fmt.Errorf("%s: a key cannot hold braces; remove them", field)
	}
	return checkText(field, key, maxTextBytes)
}
