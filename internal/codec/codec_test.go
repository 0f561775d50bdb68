package codec_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/gridrun-go/gridrun/internal/codec"
)

var (
	packed  = codec.Values{}
	asJSON  = codec.Values{Codec: codec.JSON}
	builtIn = map[string]codec.Values{"MessagePack": packed, "JSON": asJSON}
)

type (
	box[T any]     struct{ Field T }
	marker[R any]  struct{ _ [0]*R }   //nolint:unused // only reflection sees it
	Returns[R any] struct{ marker[R] } //nolint:unused // only reflection sees the field

	// cents has private state and only JSON methods, like many decimal types.
	cents struct{ n int }
	// label has private state and only text methods.
	label struct{ text string }
	// writeOnly has a marshaler with no unmarshaler.
	writeOnly int
	bomb      struct{}

	Base  struct{ ID, Name string }
	Other struct{ ID string }
	inner struct{ Depth int }
	node  struct{ Next *node }
	loop  *loop

	stamped struct {
		time.Time
		Name string
	}
)

func (c cents) MarshalJSON() ([]byte, error)     { return json.Marshal(c.n) }
func (c *cents) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.n) }
func (l label) MarshalText() ([]byte, error)     { return []byte(l.text), nil }
func (l *label) UnmarshalText(b []byte) error    { l.text = string(b); return nil }
func (writeOnly) MarshalText() ([]byte, error)   { return []byte("?"), nil }
func (bomb) MarshalText() ([]byte, error)        { panic("boom") }
func (*bomb) UnmarshalText([]byte) error         { panic("boom") }

func eachCodec(t *testing.T, test func(*testing.T, codec.Values)) {
	t.Parallel()
	for name, vs := range builtIn {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, vs)
		})
	}
}

func encode(t testing.TB, vs codec.Values, v any) []byte {
	t.Helper()
	data, err := vs.Encode(v)
	if err != nil {
		t.Fatalf("encode %T: %v", v, err)
	}
	return data
}

// convert writes v and reads it as a T. It then wipes the bytes, so a result that aliases them is caught.
func convert[T any](t *testing.T, vs codec.Values, v any) (got T) {
	t.Helper()
	data := encode(t, vs, v)
	if err := packed.Decode(data, &got); err != nil {
		t.Fatalf("decode %T: %v", v, err)
	}
	clear(data)
	return got
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantRoundTrips(t *testing.T, vs codec.Values, values ...any) {
	t.Helper()
	for _, want := range values {
		data := encode(t, vs, want)
		got := reflect.New(reflect.TypeOf(want))
		if err := packed.Decode(data, got.Interface()); err != nil {
			t.Errorf("decode %T: %v", want, err)
		}
		if data[0] == 'm' {
			if err := msgpack.Unmarshal(data[1:], new(any)); err != nil {
				t.Errorf("another reader refuses %T: %v", want, err)
			}
		}
		clear(data)
		wantEqual(t, got.Elem().Interface(), want)
	}
}

func TestValuesComeBackUnchanged(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		huge := new(big.Int).Lsh(big.NewInt(3), 200)
		wantRoundTrips(t, vs,
			true, "", "päivää <&>", int64(math.MinInt64), uint64(math.MaxUint64), float32(0.1), 0.1, 1e300, time.Hour,
			[]byte(nil), []byte{}, []byte{1}, []int(nil), []int{}, [2]byte{1, 2}, [2]string{"a", "b"}, [0]byte{},
			map[string]int(nil), map[string]int{}, map[int8]bool{-3: true}, map[uint]string{7: "x"},
			map[label]label{{"k"}: {"v"}}, map[string][]int{"$zoned": {1, 2}},
			(*int)(nil), new(0), node{&node{}}, box[error]{},
			box[cents]{cents{1999}}, box[big.Int]{*huge}, huge, big.NewRat(1, 3),
			netip.MustParseAddr("2001:db8::1"), netip.Addr{}, box[json.RawMessage]{json.RawMessage(`{"a":"<"}`)},
			url.URL{Scheme: "https", Host: "example.com", Path: "/a"}, struct{ label }{label{"whole"}},
			time.Time{}, time.Unix(1, 2).UTC(),
		)
	})
}

func TestWhatJSONWouldChangeIsCarriedByMessagePackAndRefusedByJSON(t *testing.T) {
	t.Parallel()
	for _, v := range []any{
		box[string]{"\xff"},
		box[float64]{math.Inf(1)},
		box[url.URL]{url.URL{Scheme: "https", Host: "example.com", User: url.User("me")}},
		box[map[string]big.Int]{map[string]big.Int{"a": *big.NewInt(5)}},
		box[stamped]{stamped{time.Unix(5, 0).UTC(), "kept"}},
		box[struct{ *big.Int }]{struct{ *big.Int }{big.NewInt(5)}},
		box[writeOnly]{3},
		box[map[writeOnly]int]{map[writeOnly]int{3: 4}},
		box[*big.Float]{new(big.Float).SetPrec(200).SetInt64(7)},
		box[time.Time]{time.Date(12000, 1, 1, 0, 0, 0, 0, time.UTC)},
		box[time.Time]{time.Unix(0, 0).In(time.FixedZone("", 3601))},
	} {
		wantRoundTrips(t, packed, v)
		_, err := asJSON.Encode(v)
		wantError(t, err, "field Field")
	}
}

func TestWhatWouldBeLostIsRefusedByName(t *testing.T) {
	type private struct{ secret int }
	type clash struct {
		Base
		Other
	}
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		for _, c := range []struct {
			value any
			want  string
		}{
			{private{1}, "unexported field secret"},
			{struct{ private }{}, "unexported field private.secret"},
			{box[[]any]{[]any{1, private{1}}}, "field Field[1]: "},
			{box[map[string]any]{map[string]any{"k": func() {}}}, `field Field["k"]: a func()`},
			{box[chan int]{}, "field Field: a chan int"},
			{box[complex128]{}, "field Field: a complex128"},
			{box[error]{errors.New("x")}, "field Field: a reader cannot tell"},
			{box[map[Base]int]{}, "field Field: a map key"},
			{clash{Other: Other{"x"}}, "field Other.ID: its value would be lost"},
			{struct{ *inner }{&inner{1}}, "field inner: its value would be lost"},
			{box[bomb]{}, "field Field: a marshaler or codec panicked: boom"},
		} {
			_, err := vs.Encode(c.value)
			wantError(t, err, c.want)
		}
	})
}

func TestAValueThatDoesNotFitIsRefusedByName(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		for _, c := range []struct{ value, into any }{
			{300, new(box[int8])},
			{256, new(box[uint8])},
			{-1, new(box[uint64])},
			{uint64(math.MaxUint64), new(box[int64])},
			{1.5, new(box[int])},
			{0.123456789012, new(box[float32])},
			{1e300, new(box[float32])},
			{1<<24 + 1, new(box[float32])},
			{int64(1<<53 + 1), new(box[float64])},
			{"1", new(box[int])},
			{[]int{1, 2, 3}, new(box[[2]int])},
			{[]byte{1}, new(box[[2]byte])},
			{map[int]int{300: 1}, new(box[map[int8]int])},
			{1, new(box[error])},
		} {
			wantError(t, vs.Decode(encode(t, vs, box[any]{c.value}), c.into), "Field")
		}
		wantError(t, vs.Decode(encode(t, vs, "x"), new(bomb)), "panicked: boom")
		wantEqual(t, convert[float32](t, vs, -1<<24), float32(-1<<24))
		wantEqual(t, convert[float32](t, vs, 0.5), float32(0.5))
		wantEqual(t, convert[uint8](t, vs, 255), uint8(255))
	})
}

func TestKeysThatBecomeEqualAreRefused(t *testing.T) {
	t.Parallel()
	data := encode(t, packed, map[string]int{"1": 1, "01": 2})
	wantError(t, packed.Decode(data, new(map[int]int)), "two entries")
}

func TestFieldsAreThoseOfEncodingJSON(t *testing.T) {
	t.Parallel()
	type Tagged struct {
		Code string `json:"ID"`
	}
	type Absent struct{ Gone string }
	type all struct {
		Returns[int]
		*Base
		*Absent
		Tagged
		inner
		Other   `json:"other"`
		Name    string
		Renamed string   `json:"renamed"`
		Empty   []int    `json:",omitempty"`
		Zero    Other    `json:",omitzero"`
		Skipped chan int `json:"-"`
	}
	v := all{Base: &Base{}, Tagged: Tagged{"t"}, inner: inner{2}, Other: Other{"o"}, Name: "n", Renamed: "r"}
	wantEqual(t, convert[any](t, packed, v), convert[any](t, asJSON, v))
	wantRoundTrips(t, packed, struct {
		*Base
		inner
	}{&Base{"i", "n"}, inner{1}})
}

func TestMarkersAddNoBytes(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		wantEqual(t, encode(t, vs, struct {
			Returns[chan int]
			Field int
		}{}), encode(t, vs, box[int]{}))
		if data := encode(t, vs, struct{}{}); len(data) > 3 {
			t.Errorf("struct{} takes %q", data)
		}
	})
}

func TestAStructCanGainAndLoseFields(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		dropped := []any{1.5, nil, []byte{1}, Base{}, time.Now().In(time.FixedZone("", 60))}
		got := Base{Name: "default"}
		if err := vs.Decode(encode(t, vs, map[string]any{"Dropped": dropped, "ID": "i"}), &got); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, got, Base{"i", "default"})
	})
}

func TestTimeKeepsItsInstantAndOffset(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		for _, offset := range []int{0, 19800, -8 * 3600} {
			want := time.Now().In(time.FixedZone("zone", offset))
			got := convert[time.Time](t, vs, want)
			wantEqual(t, got.Format(time.RFC3339Nano), want.Format(time.RFC3339Nano))
		}
	})
}

func TestInterfacesComeBackAsPlainTypes(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		got := convert[box[any]](t, vs, box[any]{[]any{
			int8(1), 1<<60 + 1, uint64(math.MaxUint64), float32(0.5), time.Second, nil, Other{"i"},
			label{"l"}, cents{5}, json.Number("7"), json.RawMessage(`[1]`), map[int]int{1: 2},
		}})
		wantEqual(t, got.Field, []any{
			int64(1), int64(1<<60 + 1), uint64(math.MaxUint64), 0.5, int64(time.Second), nil, map[string]any{"ID": "i"},
			"l", int64(5), int64(7), []any{int64(1)}, map[string]any{"1": int64(2)},
		})
	})
	at := time.Unix(1, 2).In(time.FixedZone("", 61))
	wantRoundTrips(t, packed, []any{at, []byte{1}, 1.0, map[string]any{"$zoned": []any{at.UTC(), int64(61)}}})

	huge := box[any]{new(big.Int).Exp(big.NewInt(3), big.NewInt(50), nil)}
	wantEqual(t, convert[box[any]](t, asJSON, huge).Field, json.Number("717897987691852588770249"))
	_, err := packed.Encode(huge)
	wantError(t, err, "field Field", "lose digits")
}

type funcCodec struct {
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}

func (c funcCodec) Marshal(v any) ([]byte, error)      { return c.marshal(v) }
func (c funcCodec) Unmarshal(data []byte, v any) error { return c.unmarshal(data, v) }

func TestTheFirstByteChoosesTheCodec(t *testing.T) {
	t.Parallel()
	custom := codec.Values{Codec: funcCodec{
		func(v any) ([]byte, error) { return v.([]byte), nil },
		func(data []byte, v any) error { *v.(*[]byte) = data; return nil },
	}}
	for mark, writer := range map[byte]codec.Values{'m': packed, 'j': asJSON, 'c': custom} {
		data := encode(t, writer, []byte("x"))
		wantEqual(t, data[0], mark)
		var got []byte
		wantEqual(t, custom.Decode(data, &got), nil)
		clear(data)
		wantEqual(t, got, []byte("x"))
	}
	wantError(t, packed.Decode([]byte("cx"), new(any)), "grid.WithCodec")
	wantError(t, packed.Decode([]byte("?x"), new(any)), "names no codec")
	wantError(t, packed.Decode(nil, new(any)), "no bytes")
	wantError(t, packed.Decode([]byte("m\x01"), 0), "pass a pointer")

	_, err := custom.Encode("not bytes")
	wantError(t, err, "panicked")
	wantError(t, custom.Decode([]byte("cx"), new(int)), "panicked")
	custom.MaxSize = 1
	_, err = custom.Encode([]byte("xy"))
	wantLimit(t, err, 2, 1)
}

func wantLimit(t *testing.T, err error, value, limit int) {
	t.Helper()
	if !errors.Is(err, codec.ErrLimit) {
		t.Errorf("got error %v, want ErrLimit", err)
	}
	wantError(t, err, " "+strconv.Itoa(value)+" ", "limit is "+strconv.Itoa(limit))
}

func TestEncodedBytesBelongToTheCaller(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		first := encode(t, vs, "first")
		encode(t, vs, "other")
		if !bytes.Contains(first, []byte("first")) {
			t.Errorf("a later call changed the bytes to %q", first)
		}
	})
}
