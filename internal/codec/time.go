package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// zoned opens {"$zoned": [timestamp, seconds east of UTC]}, the form of a time outside UTC: MessagePack's timestamp
// has no zone, and other readers refuse a private extension. The key has a longer header than it needs,
// so no user's map starts with these bytes.
const zoned = "\x81\xd9\x06$zoned\x92"

func (e *encoder) time(v reflect.Value) error {
	t, _ := reflect.TypeAssert[time.Time](v)
	_, offset := t.Zone()
	if e.plans.json {
		if offset%60 != 0 {
			return fmt.Errorf("JSON cannot hold a zone offset of %d seconds: convert the time to UTC", offset)
		}
		_, err := t.MarshalJSON()
		return errors.Join(err, e.wire.EncodeNil())
	}
	if offset == 0 {
		return e.wire.EncodeTime(t)
	}
	e.buf.WriteString(zoned)
	return errors.Join(e.wire.EncodeTime(t), e.wire.EncodeInt(int64(offset)))
}

// isTimestamp accepts only the headers that a timestamp can have, none of which can declare a large length.
func isTimestamp(code byte) bool {
	return code == msgpcode.FixExt4 || code == msgpcode.FixExt8 || code == msgpcode.Ext8
}

func (d *decoder) atZonedTime() bool {
	rest := d.rest()
	return bytes.HasPrefix(rest, []byte(zoned)) && len(rest) > len(zoned) && isTimestamp(rest[len(zoned)])
}

func (d *decoder) time() (time.Time, error) {
	if !d.atZonedTime() {
		t, err := d.wire.DecodeTime()
		return t.UTC(), err
	}
	if _, err := d.reader.Seek(int64(len(zoned)), io.SeekCurrent); err != nil {
		return time.Time{}, err
	}
	t, err := d.wire.DecodeTime()
	if err != nil {
		return t, err
	}
	offset, err := d.wire.DecodeInt()
	if _, local := t.Zone(); local != offset {
		t = t.In(time.FixedZone("", offset))
	}
	return t, err
}
