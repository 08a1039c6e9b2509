package history

// ResultTokens is how much one step's lookups may add to a room of that many
// tokens, or of unknown size if room is 0. It stays under the size at which a
// message is excerpted, so that what is read back is exact.
func ResultTokens(room int) int {
	const most = 6000
	if room <= 0 {
		return most / 2
	}
	return min(room/4, most)
}
