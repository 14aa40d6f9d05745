package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTallyCountsRepeatsAndFalls(t *testing.T) {
	var y Tally
	y.Add("a", 2, 0)
	y.Add("a", 1, y.Highest("a"))
	y.Add("a", 2, 0)
	y.Add("b", 2, 0)
	y.AddText("SO1")
	y.AddText("SO1")
	assert.Equal(t, Totals{Issued: 3, Duplicates: 1, OutOfOrder: 1}, y.TotalsOf("a"))
	assert.Equal(t, Totals{Issued: 6, Duplicates: 2, OutOfOrder: 1}, y.Totals())
}
