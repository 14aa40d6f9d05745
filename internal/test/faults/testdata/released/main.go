// Command released runs a worker on the release's library. It reads the settings and
// then commands from its input, answers each with a status, and ends with its input.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/seqlease/seqlease/internal/test/faults/worker"
	"github.com/seqlease/seqlease/leaser"
)

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var settings worker.Settings
	check(in.Decode(&settings))
	l, err := leaser.NewRedis(settings.RedisOptions())
	check(err)
	w, err := worker.Start(settings, l, l.Close, nil)
	check(err)
	for in.More() {
		var command worker.Command
		check(in.Decode(&command))
		check(out.Encode(w.Do(command)))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
