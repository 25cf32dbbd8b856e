package ledger

import "context"

// Tidy does what follows an append within a second.
func (l *Ledger) Tidy(ctx context.Context) error { return l.seal(ctx, true) }

// RepackAltered returns a pack in which one entry has other data.
func RepackAltered(first, last int64, packed []byte, seq int64) ([]byte, error) {
	rows, err := decodePack(first, last, packed)
	if err != nil {
		return nil, err
	}
	rows[seq-first].data = `"forged"`
	return encodePack(rows)
}
