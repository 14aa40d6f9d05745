//go:build !faults

package skipfaults

import "testing"

var slowRows []row

func kindsOfCrew(*testing.T) []kind { return []kind{defaults} }
