package main

import (
	"errors"
	"strconv"

	"github.com/seqlease/seqlease/rules"
)

// decimal is a flag for serials and counts. pflag's own integers would read 000124 as octal.
type decimal[T int | int64] struct{ value *T }

func (d decimal[T]) Type() string   { return "int" }
func (d decimal[T]) String() string { return strconv.FormatInt(int64(*d.value), 10) }

func (d decimal[T]) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n >= 1e15 || int64(T(n)) != n {
		return errors.New("want a whole number of at most 15 digits")
	}
	*d.value = T(n)
	return nil
}

// duration is a flag that takes days, and 0 to clear it.
type duration struct{ value *rules.Duration }

func (d duration) Type() string { return "duration" }

func (d duration) String() string {
	if *d.value == 0 {
		return "0"
	}
	return d.value.String()
}

func (d duration) Set(text string) error {
	if text == "" || text == "0" {
		*d.value = 0
		return nil
	}
	return d.value.UnmarshalText([]byte(text))
}
