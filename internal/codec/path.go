package codec

import (
	"fmt"
	"slices"
	"strings"
)

// pathError says where in a value an error arose. The path is gathered on the way out, so success costs nothing.
type pathError struct {
	steps []string // innermost first
	err   error
}

func (e *pathError) Error() string {
	const shown = 12 // the path into a cycle has MaxDepth steps
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	if len(steps) > shown {
		steps = slices.Replace(steps, shown/2, len(steps)-shown/2, "...")
	}
	return fmt.Sprintf("field %s: %v", strings.TrimPrefix(strings.Join(steps, ""), "."), e.err)
}

func (e *pathError) Unwrap() error { return e.err }

func inField(name string, err error) error { return within("."+name, err) }
func atIndex(i int, err error) error       { return within(fmt.Sprintf("[%d]", i), err) }
func atKey(key string, err error) error    { return within(fmt.Sprintf("[%.64q]", key), err) }

func within(step string, err error) error {
	if inner, ok := err.(*pathError); ok { //nolint:errorlint // a wrapped one is from a marshaler's own use of a codec
		inner.steps = append(inner.steps, step)
		return inner
	}
	return &pathError{steps: []string{step}, err: err}
}
