package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/gridrun-go/gridrun/submission"
	"github.com/gridrun-go/gridrun/task"
)

// Entry changes a balance and returns the new one. Order matters: interest is paid on what is there,
// and a withdrawal needs the deposit before it.
type Entry struct {
	task.Returns[int]
	Account         string
	Amount          int
	InterestPercent int
}

// Type tells workers which handler to run.
func (Entry) Type() string { return "ledger.entry" }

// SubmitOptions keeps each account's entries in order, whoever submits them.
func (e Entry) SubmitOptions() []submission.Option {
	return []submission.Option{submission.WithKey(e.Account)}
}

// ledger stands in for a database.
type ledger struct {
	mu       sync.Mutex
	accounts map[string]account
}

type account struct {
	balance, overdraft int
	lastEntry          submission.ID
}

func (l *ledger) post(_ context.Context, env *task.Environment, e Entry) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[e.Account]
	// A task may run twice, but only before its key's next one, so one ID is enough to spot a repeat.
	if a.lastEntry == env.ID() {
		return a.balance, nil
	}
	balance := a.balance + a.balance*e.InterestPercent/100 + e.Amount
	if balance < -a.overdraft {
		return 0, task.Permanent(fmt.Errorf("a balance of %d does not cover %d", a.balance, -e.Amount))
	}
	a.balance, a.lastEntry = balance, env.ID()
	l.accounts[e.Account] = a
	return balance, nil
}

func (l *ledger) allowOverdraft(name string, amount int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[name]
	a.overdraft = amount
	l.accounts[name] = a
}
