package codec

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
)

// decoder reads MessagePack into a value. It leaves only headers and numbers to msgpack,
// which would trust declared lengths and truncate integers.
type decoder struct {
	data   []byte
	reader bytes.Reader     // over data
	wire   *msgpack.Decoder // reads from reader, unbuffered
	mem    budget
}

var decoders = sync.Pool{New: func() any {
	d := new(decoder)
	d.wire = msgpack.NewDecoder(&d.reader)
	return d
}}

func (messagePackCodec) Unmarshal(data []byte, into any) (err error) {
	defer catch(&err)
	v, err := target(into)
	if err != nil {
		return err
	}
	d := decoders.Get().(*decoder)
	d.reset(data)
	err = d.value(messagePackPlans.plan(v.Type()), v, 0)
	if left := d.reader.Len(); err == nil && left > 0 {
		err = fmt.Errorf("the data is damaged: %d bytes follow the value", left)
	}
	d.reset(nil)
	decoders.Put(d)
	return err
}

func (d *decoder) reset(data []byte) {
	d.data, d.mem = data, budgetFor(data)
	d.reader.Reset(data)
}

// value reads into v, which lies within depth levels of nesting.
func (d *decoder) value(p *plan, v reflect.Value, depth int) error {
	k, err := d.peek()
	if err != nil {
		return err
	}
	switch {
	case k == kindNil:
		if isNilable(v) {
			v.SetZero()
		}
		return d.wire.DecodeNil()
	case p.form == formPointer:
		return d.pointer(p, v, depth)
	case p.form == formInterface && p.typ.NumMethod() == 0:
		return d.untyped(k, v, depth)
	case k == kindBool && p.form == formBool:
		b, err := d.wire.DecodeBool()
		v.SetBool(b)
		return err
	case k == kindInt && (p.form == formInt || p.form == formUint || p.form == formFloat):
		return d.integer(v)
	case k == kindFloat && p.form == formFloat:
		return d.float(v)
	case (k == kindString || k == kindBytes) && (p.form == formString || p.form == formBytes || p.form == formMarshaler):
		return d.text(p, v)
	case k == kindTime && p.form == formTime:
		t, err := d.time()
		v.Set(reflect.ValueOf(t))
		return err
	case k == kindList && (p.form == formList || p.form == formBytes):
		return d.list(p, v, depth+1)
	case k == kindMap && p.form == formMap:
		return d.entries(p, v, depth+1)
	case k == kindMap && p.form == formStruct:
		return d.fields(p, v, depth+1)
	default:
		return fmt.Errorf("a stored %s cannot be read as %s: use the type that wrote it", kindNames[k], p.typ)
	}
}

func (d *decoder) pointer(p *plan, v reflect.Value, depth int) error {
	if p.elem.indirect() {
		if depth++; depth > MaxDepth {
			return tooDeep()
		}
	}
	if err := allocate(v, &d.mem); err != nil {
		return err
	}
	return d.value(p.elem, v.Elem(), depth)
}

// allocate gives a nil pointer something to point to.
func allocate(pointer reflect.Value, mem *budget) error {
	if !pointer.IsNil() {
		return nil
	}
	t := pointer.Type().Elem()
	if err := mem.spend(1, t.Size()); err != nil {
		return err
	}
	pointer.Set(reflect.New(t))
	return nil
}

// untyped reads a value into an interface, as the plain type of its kind.
func (d *decoder) untyped(k kind, v reflect.Value, depth int) error {
	t := plainTypes[k]
	if d.atLargeUint() {
		t = reflect.TypeFor[uint64]()
	}
	const boxSize = 48 // the most that an empty one takes, which is a map
	if k == kindList || k == kindMap {
		if err := d.mem.spend(1, boxSize); err != nil {
			return err
		}
	}
	plain := reflect.New(t).Elem()
	if err := d.value(messagePackPlans.plan(t), plain, depth); err != nil {
		return err
	}
	v.Set(plain)
	return nil
}

func (d *decoder) text(p *plan, v reflect.Value) error {
	b, err := d.bytes()
	switch {
	case err != nil:
		return err
	case p.form == formMarshaler:
		return p.marshaler.unmarshal(v, b)
	case p.form == formString:
		v.SetString(string(b))
	case v.Kind() == reflect.Slice:
		v.SetBytes(bytes.Clone(b))
	case len(b) != v.Len():
		return wrongLength(len(b), p.typ)
	default:
		copy(v.Bytes(), b)
	}
	return nil
}

func wrongLength(n int, array reflect.Type) error {
	return fmt.Errorf("%d elements cannot be read as %s: use a slice", n, array)
}

func (d *decoder) list(p *plan, v reflect.Value, depth int) error {
	n, err := d.open(kindList, depth)
	if err != nil {
		return err
	}
	if v.Kind() == reflect.Slice {
		if err := d.mem.spend(n, p.elem.typ.Size()); err != nil {
			return err
		}
		v.Set(reflect.MakeSlice(p.typ, n, n))
	} else if n != v.Len() {
		return wrongLength(n, p.typ)
	}
	for i := range n {
		if err := d.value(p.elem, v.Index(i), depth); err != nil {
			return atIndex(i, err)
		}
	}
	return nil
}

func (d *decoder) entries(p *plan, m reflect.Value, depth int) error {
	if p.key.refusal != nil {
		return p.key.refusal
	}
	n, err := d.open(kindMap, depth)
	if err != nil {
		return err
	}
	const smallestTable = 8 // slots that Go allocates for a map's first entry
	if err := d.mem.spend(max(n, min(n, 1)*smallestTable), p.key.typ.Size()+p.elem.typ.Size()); err != nil {
		return err
	}
	m.Set(reflect.MakeMapWithSize(p.typ, n))
	if n == 0 {
		return nil
	}
	key, v := reflect.New(p.key.typ).Elem(), reflect.New(p.elem.typ).Elem()
	for i := range n {
		text, err := d.key()
		if err != nil {
			return err
		}
		key.SetZero()
		v.SetZero()
		if err := parseKey(p.key, key, text); err != nil {
			return atKey(string(text), err)
		}
		if err := d.value(p.elem, v, depth); err != nil {
			return atKey(string(text), err)
		}
		if m.SetMapIndex(key, v); m.Len() == i {
			return atKey(string(text), errors.New("two entries have this key, and one would be lost"))
		}
	}
	return nil
}

func parseKey(p *plan, key reflect.Value, text []byte) error {
	switch p.form {
	case formInt:
		n, err := strconv.ParseInt(string(text), 10, p.typ.Bits())
		key.SetInt(n)
		return keyError(p, err)
	case formUint:
		n, err := strconv.ParseUint(string(text), 10, p.typ.Bits())
		key.SetUint(n)
		return keyError(p, err)
	case formMarshaler:
		return p.marshaler.unmarshal(key, text)
	default:
		key.SetString(string(text))
		return nil
	}
}

// keyError replaces strconv's error, which would quote the whole of a key of any length.
func keyError(p *plan, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the key cannot be read as %s: %w", p.typ, errors.Unwrap(err))
}

func (d *decoder) fields(p *plan, s reflect.Value, depth int) error {
	n, err := d.open(kindMap, depth)
	if err != nil {
		return err
	}
	for range n {
		name, err := d.key()
		if err != nil {
			return err
		}
		f, known := p.byName[string(name)]
		if !known {
			if err := d.skip(depth); err != nil {
				return atKey(string(name), err)
			}
			continue
		}
		v, err := f.reach(s, &d.mem)
		if err == nil {
			err = d.value(f.plan, v, depth)
		}
		if err != nil {
			return inField(f.goName, err)
		}
	}
	return nil
}
