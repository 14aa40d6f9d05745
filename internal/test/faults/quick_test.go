//go:build !faults

package faults

import "testing"

var slowRows []row

func kindsOfCrew(*testing.T) []kind { return []kind{defaults} }
