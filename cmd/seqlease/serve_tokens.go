package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/httpapi"
)

const (
	tokenRefresh = 2 * time.Second
	// maxTokens is the old one and the new one. More lines suggest a comment, which must not become a token.
	maxTokens = 2
)

// A keyring holds the tokens in force.
type keyring struct {
	fromEnvironment atomic.Pointer[httpapi.Tokens]
	// samplesAdmin is the token that an embedded server makes if it is given none. It is set before serving.
	samplesAdmin []string
}

func newKeyring() (*keyring, error) {
	tokens, err := readTokens(httpapi.Tokens{})
	k := &keyring{}
	k.fromEnvironment.Store(&tokens)
	return k, err
}

func (k *keyring) tokens() httpapi.Tokens {
	tokens := *k.fromEnvironment.Load()
	if tokens.Admin == nil {
		tokens.Admin = k.samplesAdmin
	}
	return tokens
}

func (k *keyring) required() bool { return k.tokens().Read != nil || k.tokens().Draw != nil }

// follow reads the files again until ctx ends. A change counts once two reads agree, since one may catch a file half written.
func (k *keyring) follow(ctx context.Context, logger *slog.Logger) {
	failing, previous := false, *k.fromEnvironment.Load()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tokenRefresh):
		}
		inForce := *k.fromEnvironment.Load()
		tokens, err := readTokens(inForce)
		if err != nil && !failing {
			logger.Warn("a token file cannot be used, so its tokens stay as they were", "error", err)
		}
		if reflect.DeepEqual(tokens, previous) && !reflect.DeepEqual(tokens, inForce) {
			k.fromEnvironment.Store(&tokens)
			logger.Info("read the token files again", "read", len(tokens.Read), "draw", len(tokens.Draw), "admin", len(tokens.Admin))
		}
		failing, previous = err != nil, tokens
	}
}

// readTokens keeps the old tokens of a kind that cannot be read, so that one bad file does not hold up the others.
func readTokens(old httpapi.Tokens) (httpapi.Tokens, error) {
	read, readErr := tokensIn("SEQLEASE_READ_TOKEN", old.Read)
	draw, drawErr := tokensIn("SEQLEASE_TOKEN", old.Draw)
	admin, adminErr := tokensIn("SEQLEASE_ADMIN_TOKEN", old.Admin)
	for _, token := range read {
		if slices.Contains(draw, token) || slices.Contains(admin, token) {
			return old, errors.New("SEQLEASE_READ_TOKEN is also a token that can draw; give it a value of its own")
		}
	}
	return httpapi.Tokens{Read: read, Draw: draw, Admin: admin}, errors.Join(readErr, drawErr, adminErr)
}

// tokensIn returns the lines of a variable, or of the file that its _FILE twin names.
func tokensIn(variable string, old []string) (tokens []string, err error) {
	text, err := config.Secret(variable)
	if err != nil {
		return old, err
	}
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if token := strings.TrimSpace(line); token != "" {
			tokens = append(tokens, token)
		}
	}
	isComment := func(line string) bool {
		return strings.HasPrefix(line, "# ") || len(tokens) > 1 && strings.HasPrefix(line, "#")
	}
	if len(tokens) > maxTokens || slices.ContainsFunc(tokens, isComment) {
		return old, fmt.Errorf("%s has a comment or more than %d lines; write one token a line, and nothing else", variable, maxTokens)
	}
	return tokens, nil
}
