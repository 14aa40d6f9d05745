// Package seeded makes the property tests that import it repeat from run
// to run. Pass -rapid.seed=0 to explore other cases.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // registers the flags set below
)

func init() {
	for name, value := range map[string]string{"rapid.seed": "20150520", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}
