package pipe

// exactDigits is the length of 2^53, beyond which a double skips integers.
const exactDigits = 16

// hasLongDigitRun reports whether JSON text may hold such an integer, which spares the child
// looking. It checks each stretch from its far end, so it skips most of an ordinary text.
func hasLongDigitRun(text []byte) bool {
	for start := 0; start+exactDigits <= len(text); {
		i := start + exactDigits - 1
		for i >= start && text[i] >= '0' && text[i] <= '9' {
			i--
		}
		if i < start {
			return true
		}
		start = i + 1
	}
	return false
}
