package rules

// checkDigits returns the check digits of kind k for text. As in ISINs and
// IBANs, a letter counts as the two digits 10 to 35. Other characters are passed over.
func checkDigits(k kind, text []byte) uint64 {
	if k == luhn {
		return luhnDigit(text)
	}
	return mod97Digits(text)
}

func checkValue(c byte) (value uint64, counts bool) {
	switch lower := c | 0x20; {
	case c >= '0' && c <= '9':
		return uint64(c - '0'), true
	case lower >= 'a' && lower <= 'z':
		return uint64(lower-'a') + 10, true
	}
	return 0, false
}

func luhnDigit(text []byte) uint64 {
	var sum uint64
	double := true
	for i := len(text) - 1; i >= 0; i-- {
		for value, more := checkValue(text[i]); more; value, more = value/10, value >= 10 {
			digit := value % 10
			if double {
				digit = digit*2%10 + digit/5
			}
			sum, double = sum+digit, !double
		}
	}
	return (10 - sum%10) % 10
}

// mod97Digits follows ISO 7064 MOD 97-10.
func mod97Digits(text []byte) uint64 {
	var rest uint64
	for _, c := range text {
		if rest >= 1e16 { // dividing only when the next digits would overflow
			rest %= 97
		}
		if value, counts := checkValue(c); value >= 10 {
			rest = rest*100 + value
		} else if counts {
			rest = rest*10 + value
		}
	}
	return 98 - rest%97*100%97
}
