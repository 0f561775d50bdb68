package submission

import "github.com/gridrun-go/gridrun/internal/work"

// Work is anything that a session can submit, with a result of type R.
type Work[R any] interface{ work.Returning[R] }

// ID names a submission within its namespace. Generated IDs are short and URL-safe.
type ID string

// IDFor returns the ID that a submission gets from WithKey(key) together with WithID(name).
func IDFor[Text ~string](key string, name Text) ID {
	if key == "" {
		return ID(name)
	}
	return ID(work.Qualify(key, string(name)))
}
