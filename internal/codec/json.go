package codec

import "encoding/json"

type jsonCodec struct{}

func (jsonCodec) Marshal(v any) ([]byte, error) { return marshalJSON(v, DefaultMaxSize) }

func (jsonCodec) Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v) }

func marshalJSON(v any, _ int) ([]byte, error) { return json.Marshal(v) }
