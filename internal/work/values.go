package work

import (
	"errors"
	"fmt"
)

// Encode encodes one of a run's values. No retry would mend a failure, so it is permanent.
func Encode(run Run, what string, v any) ([]byte, error) {
	data, err := run.Values().Encode(v)
	if err != nil {
		return nil, &PermanentError{Err: fmt.Errorf("gridrun: cannot encode %s of task %q: %w", what, run.Info().Type, err), Encoding: true}
	}
	return data, nil
}

// Decode decodes one of a run's values. No retry would mend a failure, so it is permanent.
func Decode(run Run, what string, data []byte, into any) error {
	if err := run.Values().Decode(data, into); err != nil {
		return &PermanentError{Err: fmt.Errorf("gridrun: cannot decode %s of task %q: %w", what, run.Info().Type, err), Encoding: true}
	}
	return nil
}

// Resume restores state, calls a resumable handler, and attaches the state to its yield, if any.
func Resume[S, R any](run Run, state *S, handler func() (R, error)) (result R, err error) {
	if stored := run.Info().State; stored != nil {
		if err := Decode(run, "the checkpoint", stored, state); err != nil {
			return result, err
		}
	}
	result, err = handler()
	if yield, ok := errors.AsType[*YieldError](err); ok {
		var encodeErr error
		if yield.State, encodeErr = Encode(run, "the state", state); encodeErr != nil {
			return result, encodeErr
		}
	}
	return result, err
}
