// Package suite holds the behaviour tests: what gridrun promises, checked through its public API on
// the embedded grid and on real Redis.
package suite
