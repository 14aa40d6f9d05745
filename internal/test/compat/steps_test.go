package compat_test

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// An answer is what a script can rely on from one step.
type answer struct {
	Step string `json:"step"`
	// Status is the exit status, or the HTTP status.
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers,omitempty"`
	JSON    any               `json:"json,omitempty"`
	// Lines holds numbers, or the series of the metrics.
	Lines []string `json:"lines,omitempty"`
}

var series = regexp.MustCompile(`(?m)^(# TYPE seqlease_.*|seqlease_\w+(\{rule="order"\}| ))`)

// follow runs a file of steps. A service runs only while requests follow each other, so its stock goes back.
func follow(t *testing.T, command harness.Command, server *redistest.Server, release, name string) (answers []answer) {
	text, err := os.ReadFile(fixture(release, name+".steps"))
	require.NoError(t, err)
	var service *harness.Service
	stopServing := func() {
		if service != nil {
			require.NoError(t, service.Stop())
			service = nil
		}
	}
	for step := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n") {
		line, mayFail := strings.CutPrefix(strings.TrimPrefix(step, "fields "), "maybe ")
		line, fails := strings.CutPrefix(line, "fails ")
		program, rest, _ := strings.Cut(line, " ")
		switch program {
		case "#":
		case "redis":
			stopServing()
			words := strings.Fields(rest)
			server.Do(words[0], words[1:]...)
		case "seqlease":
			stopServing()
			args, cause, _ := strings.Cut(rest, " | ")
			result := command.Try(strings.Replace(args, "BACKUP", fixture(release, "backup.json"), 1))
			require.True(t, mayFail || fails == (result.Status != 0), "%s\n%s%s", step, result.Stdout, result.Stderr)
			require.Contains(t, result.Stderr, cause, step)
			answers = append(answers, commandAnswer(t, step, result))
		default:
			if service == nil {
				service = command.Serve("--idempotency-keep", "175200h")
			}
			parts := strings.Split(line, " | ")
			response, err := service.Send(parts[0], append([]string{"Authorization: Bearer " + adminToken}, parts[1:]...)...)
			require.NoError(t, err, step)
			require.Equal(t, fails, response.Status >= http.StatusBadRequest, "%s\n%s", step, response.Body)
			answers = append(answers, serviceAnswer(t, step, response))
		}
	}
	stopServing()
	return answers
}

// commandAnswer leaves out what is written for people.
func commandAnswer(t *testing.T, step string, result harness.Outcome) answer {
	a := answer{Step: step, Status: result.Status}
	if strings.HasSuffix(step, "--json") {
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &a.JSON), step)
	} else if strings.HasPrefix(step, "seqlease next") {
		a.Lines = strings.Fields(result.Stdout)
	}
	return a
}

func serviceAnswer(t *testing.T, step string, response harness.Response) answer {
	a := answer{Step: step, Status: response.Status, Headers: map[string]string{}}
	for _, name := range []string{"Content-Type", "Idempotency-Replayed"} {
		if value := response.Header.Get(name); value != "" {
			a.Headers[name] = value
		}
	}
	if response.Header.Get("ETag") != "" {
		a.Headers["ETag"] = "any"
	}
	switch {
	case step == "GET /metrics":
		a.Lines, a.Headers = series.FindAllString(response.Body, -1), nil
	case strings.Contains(a.Headers["Content-Type"], "json"):
		require.NoError(t, json.Unmarshal([]byte(response.Body), &a.JSON), step)
	case response.Body != "":
		a.Lines = []string{response.Body}
	}
	return a
}
