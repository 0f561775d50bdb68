// Package codec turns users' values into bytes and back, within stated limits.
// A value is carried faithfully or refused with an error that names the field, and no input can end the process.
package codec

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
)

// Codec turns values into bytes and back. It must be safe for concurrent use.
type Codec interface {
	// Marshal returns the encoding of v.
	Marshal(v any) ([]byte, error)
	// Unmarshal stores the value that data encodes in the value that v points to.
	Unmarshal(data []byte, v any) error
}

var (
	// MessagePack is the default codec. It follows json struct tags.
	MessagePack Codec = messagePackCodec{}
	// JSON is encoding/json, with checks that refuse what it would change in silence.
	JSON Codec = jsonCodec{}
)

// The first byte of a stored value says which codec wrote the rest.
const (
	markMessagePack = 'm'
	markJSON        = 'j'
	markCustom      = 'c'
)

// Values encodes and decodes stored values. Its errors have no "gridrun: " prefix:
// the caller adds it, and says what the value was.
type Values struct {
	Codec   Codec // nil means MessagePack
	MaxSize int   // most bytes that Codec may produce; 0 means DefaultMaxSize
}

// Encode returns a byte that names the codec, followed by the encoding of v. The caller owns the result.
func (vs Values) Encode(v any) (_ []byte, err error) {
	defer catch(&err)
	limit := vs.MaxSize
	if limit <= 0 {
		limit = DefaultMaxSize
	}
	var body []byte
	mark := byte(markCustom)
	switch vs.Codec.(type) {
	case nil, messagePackCodec:
		return encode(messagePackPlans, string(markMessagePack), v, limit)
	case jsonCodec:
		mark = markJSON
		body, err = marshalJSON(v, limit)
	default:
		body, err = vs.Codec.Marshal(v)
	}
	if err != nil {
		return nil, err
	}
	if len(body) > limit {
		return nil, tooLarge(len(body), limit)
	}
	return append(append(make([]byte, 0, 1+len(body)), mark), body...), nil
}

// Decode stores the value in data in what into points to, using the codec that wrote it. It keeps no part of data.
// MaxSize does not apply, so lowering it strands nothing that is already stored.
func (vs Values) Decode(data []byte, into any) (err error) {
	defer catch(&err)
	if len(data) == 0 {
		return errors.New("there are no bytes to decode")
	}
	switch mark, body := data[0], data[1:]; mark {
	case markMessagePack:
		return MessagePack.Unmarshal(body, into)
	case markJSON:
		return JSON.Unmarshal(body, into)
	case markCustom:
		switch vs.Codec.(type) {
		case nil, messagePackCodec, jsonCodec:
			return errors.New("a custom codec wrote the value and this process has none: pass the same one to grid.WithCodec")
		}
		return vs.Codec.Unmarshal(bytes.Clone(body), into) // it may keep what it is given
	default:
		return fmt.Errorf("the first byte, %#02x, names no codec: the value is damaged or gridrun did not write it", mark)
	}
}

// catch turns a panic in a user's marshaler or codec into an error. It must be deferred directly.
func catch(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("a marshaler or codec panicked: %v", p)
	}
}

// target returns the value that into points to.
func target(into any) (reflect.Value, error) {
	v := reflect.ValueOf(into)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return v, fmt.Errorf("cannot decode into %T: pass a pointer that is not nil", into)
	}
	return v.Elem(), nil
}
