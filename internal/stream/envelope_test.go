package stream

import (
	"reflect"
	"strings"
	"testing"
)

func fullEnvelope() Envelope {
	return Envelope{
		Number: 1 << 63, Sender: "feed", Key: "{счёт}: 9\x00", Source: strings.Repeat("s", 300), Operation: "insert",
		Metadata: map[string]string{"": "", "trace": "\xff"}, Value: []byte{0, 1, 255},
	}
}

func TestEnvelopeKeepsEveryField(t *testing.T) {
	t.Parallel()
	for _, want := range []Envelope{fullEnvelope(), {Value: []byte{}}, {Resent: true, Value: []byte{}}} {
		encoded := want.Encode()
		for range 2 {
			if got, err := Decode(string(encoded)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v; want %+v", got, err, want)
			}
			MarkResent(encoded)
			want.Resent = true
		}
	}
}

func TestEnvelopeFormatIsPinned(t *testing.T) {
	t.Parallel()
	e := Envelope{Number: 300, Sender: "s", Key: "key", Operation: "op", Metadata: map[string]string{"a": "bc"}, Value: []byte("value")}
	if got, want := string(e.Encode()), "\x00\xac\x02\x01s\x03key\x00\x02op\x01\x01a\x02bcvalue"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEnvelopeCutBeforeItsValueIsRefused(t *testing.T) {
	t.Parallel()
	e := fullEnvelope()
	encoded := string(e.Encode())
	for size := range len(encoded) - len(e.Value) {
		if got, err := Decode(encoded[:size]); err == nil {
			t.Errorf("the first %d bytes gave %+v", size, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	e := fullEnvelope()
	f.Add(string(e.Encode()))
	f.Add("\x00\x01\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01") // endless metadata
	f.Add("\x01\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")                 // an endless text
	f.Fuzz(func(t *testing.T, stored string) {
		first, err := Decode(stored)
		if err != nil {
			return
		}
		if second, err := Decode(string(first.Encode())); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
