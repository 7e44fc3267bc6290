package study

import (
	"fmt"

	"github.com/mixaudit/mixaudit/internal/words"
	"github.com/mixaudit/mixaudit/metrics/study/internal/window"
	"github.com/mixaudit/mixaudit/trace"
)

// chooseWindows settles the window to search, and another to confirm on.
func (s *mixSearch) chooseWindows(given trace.Window) error {
	w, err := ChooseWindow(s.log, given)
	if err != nil {
		return err
	}
	if _, err := s.log.Traffic(w); err != nil {
		return err
	}
	if window.Messages(s.log, w) == 0 {
		return fmt.Errorf("study: the %s hold no message", window.Describe(w))
	}
	s.spans, s.engine.Windows = []trace.Window{w}, []string{window.Describe(w)}
	s.notef("The search is on the %s UTC, which hold %d of the log's %s.", window.Describe(w), window.Messages(s.log, w), words.Count(s.log.Len(), "message"))
	other, ok := window.Other(s.log, w)
	if !ok {
		s.notef("The log has no other window of that length with enough traffic, so a confirmation has fresh seeds but the same messages. A shorter window would leave room for one.")
		return nil
	}
	s.spans, s.engine.Windows = append(s.spans, other), append(s.engine.Windows, window.Describe(other))
	s.notef("The other window is the %s UTC, with %s in %d of its %s.",
		window.Describe(other), words.Count(window.Messages(s.log, other), "message"), window.ActiveEpochs(s.log, other), words.Count(other.Epochs, "epoch"))
	return nil
}
