package table

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// spaces is the separator that stands for any run of spaces and tabs.
const spaces = ' '

// separators are tried in this order. A comma comes late, since it also occurs
// inside the names and numbers of files with another separator.
const separators = "\t;,| "

var errOpenQuote = errors.New("a quotation mark is opened and never closed")

// A record is one row of a file, split into trimmed fields.
type record struct {
	line   int
	size   int    // in bytes
	text   string // its first line
	fields []string
	// marked is set if the line starts with # or % and then a word, so that
	// it may be a comment or a row; comment, if it is plainly a comment.
	marked, comment bool
	likeHeader      bool // set by a Reader
}

// read fills rec with the next line that is not empty, joining lines within
// quotation marks. It returns false at the end of the file or with an error.
func (l *lines) read(rec *record, sep byte) (bool, error) {
	for {
		text, ok := l.next()
		if !ok {
			return false, l.err
		}
		rec.line, rec.size, rec.text = l.number, len(text), text
		if body, ok := rec.uncomment(text); ok {
			rec.fields, _ = split(rec.fields[:0], body, sep, nil) // A comment may hold a lone quotation mark.
			return true, nil
		}
		if sep != spaces && strings.IndexByte(text, '"') < 0 {
			if rec.fields = splitUnquoted(rec.fields[:0], text, sep); len(rec.fields) > 0 {
				return true, nil
			}
			continue
		}
		var err error
		rec.fields, err = split(rec.fields[:0], text, sep, func() (string, bool) {
			line, ok := l.next()
			rec.size += len(line)
			return line, ok && rec.size <= MaxLine
		})
		if err != nil {
			return false, fmt.Errorf("line %d: %w", rec.line, err)
		}
		if len(rec.fields) > 0 {
			return true, nil
		}
	}
}

// uncomment notes whether a line is a comment, and if so returns its words.
func (rec *record) uncomment(text string) (string, bool) {
	rec.marked, rec.comment = false, false
	if text[0] > '%' && text[0] != '`' {
		return "", false
	}
	text = strings.TrimLeft(text, " ")
	body := strings.TrimLeft(text, "#%")
	if len(body) < len(text) {
		rec.comment = body == "" || body[0] <= ' '
		rec.marked = !rec.comment
	} else if strings.HasPrefix(text, "```") { // The fence of a pasted code block.
		rec.comment = true
	}
	return body, rec.comment
}

// split appends a line's fields, less empty ones at the end. It calls more for
// the next line while a quotation is open.
func split(fields []string, text string, sep byte, more func() (string, bool)) ([]string, error) {
	width := 0
	for text != "" {
		for text != "" && (text[0] == ' ' || text[0] == '\t' && sep != '\t') {
			text = text[1:]
		}
		var field string
		switch {
		case strings.HasPrefix(text, `"`):
			var err error
			if field, text, err = cutQuoted(text, sep, more); err != nil {
				return fields, err
			}
		case sep == spaces && strings.HasPrefix(text, "{'"): // NetworkX's attributes of an edge.
			field, text = text, ""
		default:
			field, text = cut(text, sep)
		}
		fields = append(fields, trim(field))
		if fields[len(fields)-1] != "" {
			width = len(fields)
		}
	}
	return fields[:width], nil
}

// splitUnquoted is the fast path of split.
func splitUnquoted(fields []string, text string, sep byte) []string {
	text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	width := 0
	for more := true; more; {
		field, end := text, strings.IndexByte(text, sep)
		if more = end >= 0; more {
			field, text = text[:end], text[end+1:]
		}
		if field != "" && (!plain(field[0]) || !plain(field[len(field)-1])) {
			field = trim(field)
		}
		if fields = append(fields, field); field != "" {
			width = len(fields)
		}
	}
	return fields[:width]
}

func cut(text string, sep byte) (field, rest string) {
	for i := range len(text) {
		if c := text[i]; c == sep || c == '\t' && sep == spaces {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// cutQuoted is cut for a field that starts with a quotation mark.
func cutQuoted(text string, sep byte, more func() (string, bool)) (field, rest string, err error) {
	var earlier strings.Builder // What came before a doubled mark or a line end.
	rest, oneLine := text[1:], true
	for {
		var closed bool
		field, rest, closed = strings.Cut(rest, `"`)
		if !closed {
			earlier.WriteString(field)
			if oneLine = false; more != nil {
				rest, closed = more()
			}
			if !closed {
				return "", "", errOpenQuote
			}
			continue
		}
		if !strings.HasPrefix(rest, `"`) {
			break
		}
		earlier.WriteString(field + `"`)
		rest = rest[1:]
	}
	quoted := len(text) - len(rest)
	tail, rest := cut(rest, sep)
	switch {
	case trim(tail) == "":
		return earlier.String() + field, rest, nil
	case oneLine: // The marks are part of the name, as in "Alice" <alice@example.org>.
		return text[:quoted+len(tail)], rest, nil
	default:
		return "", "", errOpenQuote
	}
}

// trim removes white space, and the byte-order marks that joining files leaves.
func trim(s string) string {
	s = strings.TrimSuffix(s, "\n")
	if s == "" || plain(s[0]) && plain(s[len(s)-1]) {
		return s
	}
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}

func plain(c byte) bool { return ' ' < c && c <= '~' }

// joinClocks puts together the dates and times of day that a space had split.
func joinClocks(fields []string) []string {
	joined, inTime := fields[:0], false
	for _, field := range fields {
		last := len(joined) - 1
		switch {
		case last >= 0 && isClock(field) && isDate(joined[last]):
			joined[last], inTime = joined[last]+" "+field, true
		case inTime && isClockSuffix(field):
			joined[last] += " " + field
		default:
			joined, inTime = append(joined, field), false
		}
	}
	return joined
}
