package rules

const zeros = "000000000000000"

var pow10 = [maxDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// putDigits writes n, which must fit, at the right of a field of zeros.
func putDigits(field []byte, n uint64) {
	for i := len(field) - 1; i >= 0 && n > 0; i-- {
		field[i] = '0' + byte(n%10)
		n /= 10
	}
}
