package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mixaudit/mixaudit/internal/testenv"
)

func TestARadiosFramesAndFlowsAreSaved(t *testing.T) {
	frames, truth := filepath.Join(t.TempDir(), "frames.csv"), filepath.Join(t.TempDir(), "truth.csv")
	args := []string{"-topology", "line:3", "-pairs", "0:2,0:2", "-runs", "1", "-adversary", "active", "-save-frames", frames, "-save-truth", truth}
	if err := run(t.Context(), args, io.Discard, io.Discard); err == nil {
		t.Error("the paper's model has frames to save")
	}
	if err := run(t.Context(), append(args, "-length", "50"), io.Discard, io.Discard); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		frames: `^time,transmitter,receiver,length\n[0-9.]+,0,1,50\n[0-9.]+,1,0,14\n`,
		truth:  `^source,destination,packets,undelivered\n0,2,\d+,0\n$`,
	} {
		if got := testenv.Must(os.ReadFile(path)); !regexp.MustCompile(want).Match(got) {
			t.Errorf("got %.200s, want %s", got, want)
		}
	}
}
