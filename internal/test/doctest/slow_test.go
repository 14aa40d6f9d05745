//go:build faults

package doctest

import (
	"regexp"
	"testing"
)

func TestPagesWithSlowCommands(t *testing.T) {
	hasSlow := regexp.MustCompile(`(?m)<!-- test:.* slow |^(\$ )?go (-C|test|tool|doc|run|build|vet) `)
	eachPage(t, func(t *testing.T, path, text string) {
		if hasSlow.MatchString(text) {
			runPage(t, path, text, true)
		}
	})
}
