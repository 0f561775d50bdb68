package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// product is the system that the ratios are about.
const product = "gridrun"

// A figure is one measurement of one run. Its name includes the unit.
type figure struct {
	name  string
	value float64
}

func (f figure) String() string { return f.name + ": " + format(f.value) + ";" }

// table gathers the figures of every run.
type table struct {
	systems []string
	rows    []string
	values  map[cell][]float64
}

type cell struct{ row, system string }

func newTable(systems []string) *table {
	return &table{systems: systems, values: map[cell][]float64{}}
}

func (t *table) add(system string, figures []figure) {
	for _, f := range figures {
		if !slices.Contains(t.rows, f.name) {
			t.rows = append(t.rows, f.name)
		}
		c := cell{f.name, system}
		t.values[c] = append(t.values[c], f.value)
	}
}

func (t *table) median(row, system string) float64 { return quantile(t.values[cell{row, system}], 0.5) }

// print writes each system's medians, then the product's ratio to each peer.
func (t *table) print(out io.Writer) error {
	var peers []string
	if i := slices.Index(t.systems, product); i >= 0 {
		peers = slices.Concat(t.systems[:i], t.systems[i+1:])
	}
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	header := append([]string{""}, t.systems...)
	for _, peer := range peers {
		header = append(header, product+" ÷ "+peer)
	}
	fmt.Fprintln(w, strings.Join(header, "\t"))
	for _, row := range t.rows {
		line := []string{row}
		for _, system := range t.systems {
			line = append(line, format(t.median(row, system)))
		}
		for _, peer := range peers {
			line = append(line, format(t.median(row, product)/t.median(row, peer)))
		}
		fmt.Fprintln(w, strings.Join(line, "\t"))
	}
	return w.Flush()
}

// quantile interpolates between the two nearest values. It is NaN if there are none.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	rank := q * float64(len(sorted)-1)
	below, above := sorted[int(rank)], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}

func format(v float64) string {
	switch {
	case math.IsNaN(v):
		return "-"
	case math.Abs(v) >= 100:
		return strconv.FormatFloat(v, 'f', 0, 64)
	default:
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
}
