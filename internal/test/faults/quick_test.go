//go:build !faults

package faults

import "testing"

var slowRows []row

func kindsOfCrew(*testing.T) []kind {
	return []kind{{name: "long-lived", tenants: 6}, {name: "short-lived", tenants: 6, lifetime: 1}}
}
