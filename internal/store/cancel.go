package store

import "context"

var cancelScript = script("cancel")

// Cancel makes a submission final unless it is.
func (s *Store) Cancel(ctx context.Context, id string) error { return s.cancel(ctx, id, "cancel") }

// Discard cancels a submission and removes it.
func (s *Store) Discard(ctx context.Context, id string) error { return s.cancel(ctx, id, "discard") }

func (s *Store) cancel(ctx context.Context, id, how string) error {
	answer, err := s.write(ctx, s.conn.NewWriter(), s.PartitionOf(id), cancelScript, escape(id), how)
	if err == nil && answer != "+" {
		return NotFound(id)
	}
	return err
}
