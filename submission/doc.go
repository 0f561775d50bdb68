// Package submission is the vocabulary of submitted work: its options, its states and errors, and
// the Outcome through which a caller waits for it, listens to it or cancels it.
package submission
