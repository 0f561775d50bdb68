package admin

import (
	"fmt"

	"github.com/gridrun-go/gridrun/internal/codec"
)

// Value is a stored payload, state, result or event value.
type Value struct {
	stored []byte
	values codec.Values
}

func (c *Client) value(stored []byte) Value { return Value{stored, c.store.Conn().Values()} }

// Bytes returns the value as its codec wrote it, or nil if there is none.
func (v Value) Bytes() []byte {
	if len(v.stored) == 0 {
		return nil
	}
	return v.stored[1:] // the first byte names the codec
}

// Decode decodes the value into a pointer. With a pointer to an any, that needs none of the Go types that wrote it.
func (v Value) Decode(into any) error {
	if err := v.values.Decode(v.stored, into); err != nil {
		return fmt.Errorf("gridrun: cannot decode the stored value: %w", err)
	}
	return nil
}
