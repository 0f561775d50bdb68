package work

import "strings"

// Apply applies options in order, skips nil ones, and stops at the first mistake.
func Apply[Config any, Option ~func(*Config) error](config *Config, options []Option) error {
	for _, option := range options {
		if option == nil {
			continue
		}
		if err := option(config); err != nil {
			return err
		}
	}
	return nil
}

// Poke signals on a channel with a buffer of one, unless a signal is waiting there already.
func Poke(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Cut shortens a message to what is worth storing.
func Cut(message string) string { return CutAt(message, 4<<10) }

// CutAt shortens text to about size bytes, and shows that it did.
func CutAt(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
