package work

import (
	"context"
	"reflect"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Kind is what sort of work was submitted.
type Kind int

// The kinds.
const (
	KindTask Kind = iota
	KindFunc
	KindValue
)

// FuncType is the type name of every submitted function.
const FuncType = "func"

// Call is a function of the submitting process, with its result type erased.
type Call func(context.Context) (any, error)

// Erase returns fn as a Call, and nil for nil.
func Erase[R any](fn func(context.Context) (R, error)) Call {
	if fn == nil {
		return nil
	}
	return func(ctx context.Context) (any, error) { return fn(ctx) }
}

// Wrapped is a function or an ordinary value that has been given a result type.
type Wrapped struct {
	Kind Kind
	Work any
	Call Call // of a function
}

// Unwrap returns w itself, for code that does not know R.
func (w Wrapped) Unwrap() Wrapped { return w }

// Wrapper is Wrapped as work that returns R.
type Wrapper[R any] struct{ Wrapped }

func (Wrapper[R]) returns(R) {}

// Local is accepted work that the submitting process does itself.
type Local struct {
	Call   Call
	Result reflect.Type
	// InOrder, if set, is called once the work is stored and before Submit returns. Such work may have a key.
	InOrder func(context.Context)
	Pool    *Pool // nil if it starts at once
}

// Pool bounds how many local calls run at once.
type Pool struct {
	Slots *semaphore.Weighted
	Load  atomic.Int64 // calls that run or wait
}
