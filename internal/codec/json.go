package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

type jsonCodec struct{}

func (jsonCodec) Marshal(v any) (_ []byte, err error) {
	defer catch(&err)
	return marshalJSON(v, DefaultMaxSize)
}

func marshalJSON(v any, limit int) ([]byte, error) {
	if rv := reflect.ValueOf(v); rv.Kind() == reflect.Struct || rv.Kind() == reflect.Array {
		v = addressable(rv).Addr().Interface() // or encoding/json skips marshalers with pointer receivers
	}
	if _, err := encode(jsonPlans, "", v, limit); err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false) // it would rewrite a json.RawMessage
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	data := bytes.TrimSuffix(buf.Bytes(), []byte("\n"))
	if len(data) > limit {
		return nil, tooLarge(len(data), limit)
	}
	return data, nil
}

func (jsonCodec) Unmarshal(data []byte, into any) (err error) {
	defer catch(&err)
	v, err := target(into)
	if err != nil {
		return err
	}
	if !utf8.Valid(data) {
		return errors.New("the JSON is not valid UTF-8")
	}
	p := jsonPlans.plan(v.Type())
	a := auditor{tokens: newJSONDecoder(data), mem: budgetFor(data), unknown: jsonPlans.plan(anyType)}
	if err := a.value(p, 0); err != nil {
		return err
	}
	if rest := bytes.TrimSpace(data[a.tokens.InputOffset():]); len(rest) > 0 {
		return fmt.Errorf("the JSON is not valid: %d bytes follow the value", len(rest))
	}
	if err := newJSONDecoder(data).Decode(into); err != nil {
		return err
	}
	if a.untypedNumbers {
		makeNumbersPlain(p, v, 0)
	}
	return nil
}

func newJSONDecoder(data []byte) *json.Decoder {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	return d
}

// auditor reads JSON ahead of encoding/json, to refuse what that would round, cut or allocate without bound.
type auditor struct {
	tokens         *json.Decoder
	mem            budget
	unknown        *plan // stands for what has no type of its own
	untypedNumbers bool  // whether a number may have gone into an interface
}

func (a *auditor) token() (json.Token, error) {
	token, err := a.tokens.Token()
	if err != nil {
		return nil, fmt.Errorf("the JSON is not valid: %w", err)
	}
	return token, nil
}

func (a *auditor) value(p *plan, depth int) error {
	token, err := a.token()
	if err != nil || token == nil {
		return err
	}
	for ; p.form == formPointer; p = p.elem {
		if p.elem.indirect() {
			if depth++; depth > MaxDepth {
				return tooDeep()
			}
		}
		if err := a.mem.spend(1, p.elem.typ.Size()); err != nil {
			return err
		}
	}
	switch token := token.(type) {
	case json.Number:
		a.untypedNumbers = a.untypedNumbers || p.form == formInterface
		if p.form == formFloat && !keepsDigits(token, p.typ.Bits()) {
			return doesNotFit(fmt.Sprintf("%.64s", token), p.typ)
		}
	case json.Delim:
		if depth++; depth > MaxDepth {
			return tooDeep()
		}
		if token == '[' {
			return a.list(p, depth)
		}
		return a.object(p, depth)
	}
	return nil
}

func (a *auditor) list(p *plan, depth int) error {
	n := 0
	for ; a.tokens.More(); n++ {
		if err := a.element(p, depth); err != nil {
			return atIndex(n, err)
		}
	}
	if p.elem != nil && p.typ.Kind() == reflect.Array && n != p.typ.Len() {
		return wrongLength(n, p.typ)
	}
	_, err := a.token()
	return err
}

func (a *auditor) object(p *plan, depth int) error {
	for a.tokens.More() {
		token, err := a.token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if f := p.fieldFolding(key); f != nil {
			if err := a.value(f.plan, depth); err != nil {
				return inField(f.goName, err)
			}
		} else if err := a.element(p, depth); err != nil {
			return atKey(key, err)
		}
	}
	_, err := a.token()
	return err
}

func (a *auditor) element(container *plan, depth int) error {
	if container.elem == nil {
		return a.value(a.unknown, depth)
	}
	if err := a.mem.spend(1, container.elem.typ.Size()); err != nil {
		return err
	}
	return a.value(container.elem, depth)
}

// fieldFolding finds a field as encoding/json does: by its exact name, or else in any case.
func (p *plan) fieldFolding(name string) *field {
	if f, ok := p.byName[name]; ok {
		return f
	}
	for _, f := range p.fields {
		if strings.EqualFold(f.name, name) {
			return f
		}
	}
	return nil
}

// makeNumbersPlain applies plainNumber to each json.Number that an interface in v holds.
func makeNumbersPlain(p *plan, v reflect.Value, steps int) {
	// A decoded level takes at most two steps; only what v held beforehand can go on for longer.
	if steps++; steps > 2*(MaxDepth+1) || isNilable(v) && v.IsNil() {
		return
	}
	switch p.form {
	case formInterface:
		if n, ok := reflect.TypeAssert[json.Number](v); ok {
			v.Set(reflect.ValueOf(plainNumber(n)))
		} else if k := v.Elem().Kind(); k == reflect.Slice || k == reflect.Map {
			makeNumbersPlain(jsonPlans.plan(v.Elem().Type()), v.Elem(), steps)
		}
	case formPointer:
		makeNumbersPlain(p.elem, v.Elem(), steps)
	case formList:
		for i := range v.Len() {
			makeNumbersPlain(p.elem, v.Index(i), steps)
		}
	case formMap:
		for it := v.MapRange(); it.Next(); {
			elem := addressable(it.Value())
			makeNumbersPlain(p.elem, elem, steps)
			v.SetMapIndex(it.Key(), elem)
		}
	case formStruct:
		for _, f := range p.fields {
			if field, ok := f.get(v); ok {
				makeNumbersPlain(f.plan, field, steps)
			}
		}
	}
}
