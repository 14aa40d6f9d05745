package redisconn

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/gomodule/redigo/redis"
)

// Every error from a Client wraps one of these.
var (
	// ErrUnavailable marks a fault that may pass. The command may have run.
	ErrUnavailable = errors.New("redis is unavailable")
	// ErrRejected marks a fault that needs a person.
	ErrRejected = errors.New("redis rejected the request")
)

// replyCode returns the first word of an error reply, or "" if err is not one.
func replyCode(err error) string {
	reply, _ := errors.AsType[redis.Error](err)
	code, _, _ := strings.Cut(string(reply), " ")
	return code
}

// lostPrimary reports whether a reply says that the server, though it still
// answers, is not the primary.
func lostPrimary(err error) bool {
	code := replyCode(err)
	return code == "READONLY" || code == "MASTERDOWN" || code == "UNBLOCKED" ||
		code == "ERR" && strings.Contains(err.Error(), "WAIT cannot be used with replica") // it has no code of its own
}

func classify(addr string, err error) error {
	rejected := func(fix string) error { return fmt.Errorf("%w at %s: %w; %s", ErrRejected, addr, err, fix) }
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return rejected("set tls.ca_file or tls.server_name to match its certificate")
	}
	switch replyCode(err) {
	case "":
		return fmt.Errorf("%w at %s: %w; check that it is running and reachable", ErrUnavailable, addr, err)
	case "LOADING", "BUSY", "NOREPLICAS", "CLUSTERDOWN", "TRYAGAIN":
	case "NOAUTH", "WRONGPASS":
		return rejected("check the user and password")
	case "NOPERM":
		return rejected("grant the user this command and key")
	case "OOM", "MISCONF":
		return rejected("an operator must free memory or disk")
	case "MOVED", "ASK":
		return rejected("the server is part of a Cluster, so set cluster: true")
	default:
		if !lostPrimary(err) && !strings.Contains(err.Error(), "max number of clients") {
			return rejected("run seqlease doctor")
		}
	}
	return fmt.Errorf("%w at %s: %w", ErrUnavailable, addr, err)
}
