package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/mixaudit/mixaudit/trace/source"
)

// A Reader gives the rows of a table one by one. Columns are numbered as in
// its Schema. Errors stick: after the first, values are zero, Next returns
// false, and Err tells the cause.
type Reader struct {
	*layout
	lines *lines
	row   record
	err   error

	summary    *source.Summary
	summarised bool
	rows       int
	done       bool

	totalLine int // of the only row so far that has "Total" and then numbers; -1 if there are more

	names   names
	numbers numbers
	order   dateOrder
	times   []times // by column
}

// ErrWidth is within the error for a row with the wrong number of fields.
var ErrWidth = errors.New(`put a value that holds the separator in quotation marks, and "# " before a title`)

// A SettingsError is a fault in the user's settings, whatever the table holds.
type SettingsError struct{ error }

// OneOf returns a SettingsError unless a setting's value is empty or among those allowed.
func OneOf(setting, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return SettingsError{fmt.Errorf("%s is %s, and must be one of %s", setting, Quote(value), strings.Join(allowed, ", "))}
}

// NewReader finds the table in r.
func NewReader(r io.Reader, schema Schema, settings Settings) (*Reader, error) {
	if err := OneOf("Format.Dates", settings.Dates, dateStyles...); err != nil {
		return nil, err
	}
	l, err := newLines(r)
	if err != nil {
		return nil, err
	}
	lay, err := findLayout(l, schema, settings.Columns)
	if err != nil {
		return nil, err
	}
	t := newReader(l, lay)
	t.summary = SummaryOf(r)
	_, t.summarised = r.(*source.Reader)
	t.times = make([]times, len(schema.Columns))
	for i := range t.times {
		_, t.times[i].unit = parseTitle(field(lay.header, lay.position[i]))
		if settings.Dates == DayFirst || settings.Dates == MonthFirst {
			t.order.style = settings.Dates
		} else if settings.Dates != "" {
			t.times[i].unit = settings.Dates
		}
	}
	return t, nil
}

func newReader(l *lines, lay *layout) *Reader {
	for l.number < lay.start {
		l.next() // The sample held these lines.
	}
	return &Reader{layout: lay, lines: l, summary: new(source.Summary)}
}

// Next moves to the next row, and reports whether there is one.
func (t *Reader) Next() bool {
	for t.err == nil && !t.done {
		last := t.row.line
		var more bool
		if more, t.err = t.nextRow(&t.row); !more {
			t.finish(last)
			return false
		}
		fields := t.row.fields
		switch {
		case t.row.marked:
			t.Failf("%s may be a value or start a comment: put a value in quotation marks, or a space after a comment's %c", Quote(fields[0]), fields[0][0])
		case !t.hasWidth(fields):
			t.Failf("the row has %d fields where the table has %d: %w", len(fields), t.width, ErrWidth)
		case t.row.likeHeader:
			t.Failf("the row is the same as the header: remove it, or give the header other titles if these are names")
		case last == 0 && t.header != nil && t.holdsUnits(fields):
			t.Failf("%s looks like a row of units: remove it", Quote(strings.Join(fields, string(t.sep))))
		default:
			t.noteTotal(fields)
			t.rows++
			return true
		}
	}
	return false
}

// nextRow skips comments, and the repeated headers of files that were joined.
func (t *Reader) nextRow(rec *record) (bool, error) {
	for {
		if more, err := t.lines.read(rec, t.sep); !more {
			return false, err
		}
		rec.likeHeader = t.repeatsHeader(rec.fields)
		if rec.comment || rec.marked && !t.fitsAfterFirst(rec.fields) || rec.likeHeader && !t.fits(rec.fields) {
			continue
		}
		if t.joinClocks && (t.header == nil || len(rec.fields) > t.width) {
			rec.fields = joinClocks(rec.fields)
			rec.likeHeader = t.repeatsHeader(rec.fields)
		}
		return true, nil
	}
}

func (t *Reader) repeatsHeader(fields []string) bool {
	return slices.EqualFunc(fields, t.header, strings.EqualFold) && !allNumbers(fields)
}

// holdsUnits reports whether a row has only dashes and bracketed words where values belong.
func (t *Reader) holdsUnits(fields []string) bool {
	return !slices.ContainsFunc(t.position, func(at int) bool {
		s := field(fields, at)
		bracketed := strings.HasPrefix(s, "(") && strings.HasSuffix(s, ")") && !strings.ContainsAny(s, digits)
		return s != "" && s != "-" && !bracketed
	})
}

func (t *Reader) noteTotal(fields []string) {
	if !strings.EqualFold(fields[0], "total") || slices.ContainsFunc(fields[1:], func(s string) bool { return s != "" && !IsNumber(s) }) {
		return
	}
	if t.totalLine == 0 {
		t.totalLine = t.row.line
	} else {
		t.totalLine = -1
	}
}

// finish makes the checks that need the whole table.
func (t *Reader) finish(lastLine int) {
	t.done = true
	t.summarise()
	if t.err == nil && lastLine > 0 && t.totalLine == lastLine {
		t.err = fmt.Errorf("line %d looks like a row of totals: remove it, or move it up if that is a name", lastLine)
	}
	for i := range t.times {
		t.err = cmp.Or(t.err, t.times[i].finish())
	}
}

// lookAhead shows visit the rows to come, without using them up, until it
// returns true or too much is held.
func (t *Reader) lookAhead(visit func(rec *record) bool) {
	defer t.lines.hold()()
	var rec record
	for {
		if more, _ := t.nextRow(&rec); !more || visit(&rec) { // Next meets any error again.
			return
		}
	}
}

// Ahead yields the present row, if there is one, and up to n more, without using
// them up. Each gives its value in a column, as Field would.
func (t *Reader) Ahead(n int) iter.Seq[func(column int) string] {
	return func(yield func(func(int) string) bool) {
		for at := range t.AheadAt(n) {
			if !yield(func(column int) string { return at(t.Position(column)) }) {
				return
			}
		}
	}
}

// Header returns the file's titles, or nil.
func (t *Reader) Header() []string { return t.header }

// AheadAt is Ahead for the file's own columns, counted from 1 as Position counts them.
func (t *Reader) AheadAt(n int) iter.Seq[func(position int) string] {
	return func(yield func(func(int) string) bool) {
		fields := t.row.fields
		value := func(position int) string { return field(fields, position-1) }
		if t.rows == 0 || yield(value) {
			seen := 0
			t.lookAhead(func(rec *record) bool {
				fields, seen = rec.fields, seen+1
				return seen > n || !yield(value)
			})
		}
	}
}

// Err returns the first error met.
func (t *Reader) Err() error { return t.err }

// Failf ends the reading with an error at the present line.
func (t *Reader) Failf(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf("line %d: %w", t.row.line, fmt.Errorf(format, args...))
	}
}

// Line returns the line on which the present row starts.
func (t *Reader) Line() int { return t.row.line }

// RowSize returns the length of the present row, in bytes.
func (t *Reader) RowSize() int { return t.row.size }

// Position returns where the file has a column, counting from 1, or 0 if it
// lacks the column.
func (t *Reader) Position(column int) int { return t.position[column] + 1 }

// Chosen reports whether Settings.Columns gave a column.
func (t *Reader) Chosen(column int) bool { return t.chosen.has(column) }

// Ignore makes the reader go on as if the file lacked an optional column.
func (t *Reader) Ignore(column int) { t.position[column] = -1 }

// Heading returns a column's title as the file has it, or "".
func (t *Reader) Heading(column int) string { return field(t.header, t.position[column]) }

// Width returns the number of columns in the file.
func (t *Reader) Width() int { return t.width }

// Comments returns the last few comments above the rows, each with its mark.
func (t *Reader) Comments() []string { return t.comments }

// Titled reports whether the header gives a column one of some titles, which
// are written as in a Column.
func (t *Reader) Titled(column int, titles ...string) bool {
	return Column{Titles: titles}.rank(field(t.header, t.position[column])) >= 0
}

// Field returns a value as the file has it, trimmed.
func (t *Reader) Field(column int) string { return field(t.row.fields, t.position[column]) }

// value is Field for a value that must be there.
func (t *Reader) value(column int) (string, bool) {
	s := t.Field(column)
	if s == "" {
		t.Failf("the %s is missing", t.title(column))
	}
	return s, t.err == nil
}

// title names a column in a message, as the file does if it can.
func (t *Reader) title(column int) string {
	key, _ := parseTitle(field(t.header, t.position[column]))
	if t.schema.Columns[column].Kind != Time || key == "" {
		return t.schema.Columns[column].Titles[0]
	}
	return key
}

// Quote shows text from a file in a message: short, and with no control codes.
func Quote(s string) string {
	const most = 80
	if len(s) > most {
		return strconv.Quote(s[:most]) + "..."
	}
	return strconv.Quote(s)
}
