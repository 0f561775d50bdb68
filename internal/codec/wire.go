package codec

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// kind is the family of a stored MessagePack value.
type kind uint8

const (
	kindNil kind = iota
	kindBool
	kindInt
	kindFloat
	kindString
	kindBytes
	kindTime
	kindList
	kindMap
)

var kindNames = [...]string{
	kindNil: "nil", kindBool: "boolean", kindInt: "integer", kindFloat: "float", kindString: "string",
	kindBytes: "byte string", kindTime: "time", kindList: "list", kindMap: "map",
}

// plainTypes gives the type as which each kind is read into an interface.
var plainTypes = [...]reflect.Type{
	kindBool:   reflect.TypeFor[bool](),
	kindInt:    reflect.TypeFor[int64](),
	kindFloat:  reflect.TypeFor[float64](),
	kindString: reflect.TypeFor[string](),
	kindBytes:  reflect.TypeFor[[]byte](),
	kindTime:   timeType,
	kindList:   reflect.TypeFor[[]any](),
	kindMap:    reflect.TypeFor[map[string]any](),
}

var errTruncated = errors.New("the data is damaged: it ends before the value does")

func (d *decoder) rest() []byte { return d.data[len(d.data)-d.reader.Len():] }

// peek returns the kind of the next value.
func (d *decoder) peek() (kind, error) {
	rest := d.rest()
	if len(rest) == 0 {
		return 0, errTruncated
	}
	switch c := rest[0]; {
	case msgpcode.IsString(c):
		return kindString, nil
	case msgpcode.IsFixedNum(c), c >= msgpcode.Uint8 && c <= msgpcode.Int64:
		return kindInt, nil
	case isTimestamp(c), d.atZonedTime():
		return kindTime, nil
	case msgpcode.IsFixedMap(c), c == msgpcode.Map16, c == msgpcode.Map32:
		return kindMap, nil
	case msgpcode.IsFixedArray(c), c == msgpcode.Array16, c == msgpcode.Array32:
		return kindList, nil
	case msgpcode.IsBin(c):
		return kindBytes, nil
	case c == msgpcode.Nil:
		return kindNil, nil
	case c == msgpcode.False, c == msgpcode.True:
		return kindBool, nil
	case c == msgpcode.Float, c == msgpcode.Double:
		return kindFloat, nil
	default:
		return 0, fmt.Errorf("the data is damaged: no value starts with %#02x", c)
	}
}

// checkLength refuses a declared length that the rest of the data is too short to hold.
func (d *decoder) checkLength(n int, err error) (int, error) {
	if err != nil || n < 0 || n > d.reader.Len() {
		return 0, errTruncated
	}
	return n, nil
}

// open reads the header of a list or map that is nested depth levels deep, and returns its length.
func (d *decoder) open(k kind, depth int) (int, error) {
	switch {
	case depth > MaxDepth:
		return 0, tooDeep()
	case k == kindList:
		return d.checkLength(d.wire.DecodeArrayLen())
	default:
		return d.checkLength(d.wire.DecodeMapLen())
	}
}

// bytes reads a string or byte string. The result is part of the input.
func (d *decoder) bytes() ([]byte, error) {
	n, err := d.checkLength(d.wire.DecodeBytesLen())
	if err != nil {
		return nil, err
	}
	b := d.rest()[:n]
	_, err = d.reader.Seek(int64(n), io.SeekCurrent)
	return b, err
}

func (d *decoder) key() ([]byte, error) {
	k, err := d.peek()
	if err != nil {
		return nil, err
	}
	if k != kindString {
		return nil, fmt.Errorf("the data is damaged: a key is of kind %s, not a string", kindNames[k])
	}
	return d.bytes()
}

// skip passes over the next value, which lies within depth levels of nesting.
func (d *decoder) skip(depth int) error {
	k, err := d.peek()
	if err != nil {
		return err
	}
	switch k {
	case kindString, kindBytes:
		_, err = d.bytes()
	case kindTime:
		_, err = d.time()
	case kindList, kindMap:
		var n int
		if n, err = d.open(k, depth+1); k == kindMap {
			n *= 2
		}
		for ; n > 0 && err == nil; n-- {
			err = d.skip(depth + 1)
		}
	default:
		err = d.wire.Skip()
	}
	return err
}
