package codec

import (
	"bytes"

	"github.com/vmihailenco/msgpack/v5"
)

type messagePackCodec struct{}

func (messagePackCodec) Marshal(v any) ([]byte, error) { return pack(nil, v, DefaultMaxSize) }

func (messagePackCodec) Unmarshal(data []byte, v any) error {
	if _, err := target(v); err != nil {
		return err
	}
	d := msgpack.NewDecoder(bytes.NewReader(data))
	d.SetCustomStructTag("json")
	return d.Decode(v)
}

func pack(prefix []byte, v any, limit int) ([]byte, error) {
	buf := bytes.NewBuffer(prefix)
	e := msgpack.NewEncoder(buf)
	e.SetCustomStructTag("json")
	if err := e.Encode(v); err != nil {
		return nil, err
	}
	if size := buf.Len() - len(prefix); size > limit {
		return nil, tooLarge(size, limit)
	}
	return buf.Bytes(), nil
}
