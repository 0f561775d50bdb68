package codec_test

import (
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gridrun-go/gridrun/internal/codec"
)

type record struct {
	Base
	Flag    bool
	Small   int8
	Large   int64
	Count   uint64
	Ratio   float32
	Amount  float64 `json:"amount"`
	Blob    []byte
	Digest  [4]byte
	Others  []Other
	Index   map[int16][]string
	Pointer *Base
}

func TestGeneratedRecordsComeBackUnchanged(t *testing.T) {
	eachCodec(t, func(t *testing.T, vs codec.Values) {
		records := rapid.Make[record]()
		for seed := range 300 {
			if wantRoundTrips(t, vs, records.Example(seed)); t.Failed() {
				t.Fatalf("seed %d", seed)
			}
		}
	})
}

// FuzzDecode checks that no bytes cause a panic, and that whatever is read can be written and read again.
func FuzzDecode(f *testing.F) {
	type mixed struct {
		record
		At    time.Time
		Big   *big.Int
		Extra any
	}
	for _, data := range damaged {
		f.Add([]byte(data))
	}
	for _, vs := range builtIn {
		at := time.Unix(1, 2).In(time.FixedZone("", 3600))
		f.Add(encode(f, vs, mixed{rapid.Make[record]().Example(1), at, big.NewInt(9), []any{1, 0.5, at}}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, into := range []any{new(any), new(mixed), new([]int64), new(map[uint8]*float32)} {
			if err := packed.Decode(data, into); err != nil {
				if strings.Contains(err.Error(), "panicked: runtime error") || strings.Contains(err.Error(), "panicked: reflect") {
					t.Fatal(err)
				}
				continue
			}
			writer := packed
			if data[0] == 'j' {
				writer = asJSON
			}
			v := reflect.ValueOf(into).Elem()
			if err := packed.Decode(encode(t, writer, v.Interface()), reflect.New(v.Type()).Interface()); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkSmallTask(b *testing.B) {
	type task struct {
		Returns[int]
		Payload string
	}
	for name, vs := range builtIn {
		var v any = task{Payload: strings.Repeat("x", 100)}
		data := encode(b, vs, v)
		b.Run(name+"/Encode", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := vs.Encode(v); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/Decode", func(b *testing.B) {
			b.ReportAllocs()
			var into task
			for b.Loop() {
				if err := vs.Decode(data, &into); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
