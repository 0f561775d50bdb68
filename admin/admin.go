// Package admin inspects and repairs what a grid holds.
package admin

import (
	"errors"

	"github.com/gridrun-go/gridrun/grid"
	"github.com/gridrun-go/gridrun/internal/conn"
	"github.com/gridrun-go/gridrun/internal/store"
	"github.com/gridrun-go/gridrun/internal/work"
)

// Client is an operator's access to one namespace. It is safe for concurrent use, and ends with its grid.
type Client struct {
	store *store.Store
}

// Option adjusts a Client.
type Option func(*Client) error

// New returns a Client of g.
func New(g *grid.Grid, options ...Option) (*Client, error) {
	if g == nil {
		return nil, errors.New("gridrun: admin.New needs a grid, not nil")
	}
	c := &Client{store: store.New((*conn.Conn)(g))}
	if err := work.Apply(c, options); err != nil {
		return nil, err
	}
	return c, nil
}
