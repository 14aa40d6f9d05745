package redistest

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/mna/redisc"
)

// maxArguments is the most that ElastiCache Serverless takes in one command.
const maxArguments = 3999

// StrictProxy stands in for managed services that cannot be run in a test. It
// refuses what their documents say they refuse, and passes the rest to a real server:
//
//   - ElastiCache Serverless: a command with more than 3,999 arguments.
//   - Tair's Cluster proxy: a script with no key or with keys in several slots,
//     or with a call whose command is not a literal or whose key is not KEYS[n].
//
// Like Tair, it also puts ERR before READONLY.
type StrictProxy struct{ Addr string }

// StartStrictProxy starts a strict proxy in front of the server.
func StartStrictProxy(t testing.TB, server *Server) *StrictProxy {
	t.Helper()
	return &StrictProxy{Addr: listen(t, server, relayStrictly)}
}

// URL returns the proxy's address as a Redis URL.
func (p *StrictProxy) URL() string { return "redis://" + p.Addr }

func relayStrictly(client, server net.Conn, _ <-chan struct{}) {
	// A command has the form of a reply, so redigo can read both.
	commands, upstream := redis.NewConn(client, 0, 0), redis.NewConn(server, 0, 0)
	for {
		command, err := redis.Strings(commands.Receive())
		if err != nil || len(command) == 0 {
			return
		}
		var reply any = refusal(command)
		if reply == redis.Error("") {
			if reply, _ = upstream.Do(command[0], redis.Args{}.AddFlat(command[1:])...); upstream.Err() != nil {
				return
			}
		}
		if _, err := client.Write(appendReply(nil, reply)); err != nil {
			return
		}
	}
}

var (
	scriptCall  = regexp.MustCompile(`redis\.p?call\s*\(\s*([^,)]*)(?:,\s*([^,)]*))?`)
	literalName = regexp.MustCompile(`^(?:'\w+'|"\w+")\s*$`)
	literalKey  = regexp.MustCompile(`^KEYS\[\d+\]\s*$`)
)

// refusal returns "" for a command that may pass.
func refusal(command []string) redis.Error {
	name := strings.ToUpper(command[0])
	if len(command)-1 > maxArguments {
		return "ERR too many arguments"
	}
	if name != "EVAL" && name != "EVALSHA" || len(command) < 3 {
		return ""
	}
	count, _ := strconv.Atoi(command[2])
	if count < 1 || 3+count > len(command) {
		return "ERR for redis cluster, eval/evalsha number of keys can't be negative or zero"
	}
	keys := command[3 : 3+count]
	if slices.ContainsFunc(keys, func(key string) bool { return redisc.Slot(key) != redisc.Slot(keys[0]) }) {
		return "ERR eval/evalsha command keys must be in same slot"
	}
	for _, call := range scriptCall.FindAllStringSubmatch(command[1], -1) {
		if !literalName.MatchString(call[1]) {
			return "ERR bad lua script for redis cluster, first parameter of redis.call/redis.pcall must be a single literal string"
		}
		if called := strings.ToUpper(strings.Trim(call[1], `'" `)); called != "TIME" && called != "INFO" && !literalKey.MatchString(call[2]) {
			return "ERR bad lua script for redis cluster, all the keys that the script uses should be passed using the KEYS array"
		}
	}
	return ""
}

func appendReply(out []byte, reply any) []byte {
	switch reply := reply.(type) {
	case redis.Error:
		if strings.HasPrefix(string(reply), "READONLY") {
			reply = "ERR " + reply
		}
		return fmt.Appendf(out, "-%s\r\n", reply)
	case string:
		return fmt.Appendf(out, "+%s\r\n", reply)
	case int64:
		return fmt.Appendf(out, ":%d\r\n", reply)
	case []byte:
		return fmt.Appendf(out, "$%d\r\n%s\r\n", len(reply), reply)
	case []any:
		out = fmt.Appendf(out, "*%d\r\n", len(reply))
		for _, element := range reply {
			out = appendReply(out, element)
		}
		return out
	}
	return append(out, "$-1\r\n"...)
}
