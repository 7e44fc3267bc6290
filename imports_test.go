package mixaudit_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mixaudit/mixaudit"

// A layer may import itself and the layers before it, with the exceptions in faults.
type layer int

const (
	data     layer = iota // traffic, and the systems under test
	observer              // estimators and adversaries
	metric
	experiment
	listing
	report
	testKit
	example
	shared // internal packages, which count for what they import
)

// layers places each package by the longest entry that its path starts with.
var layers = map[string]layer{
	"trace": data, "netsim": data,
	"ssd": observer, "sda": observer, "kalman": observer, "netsim/tracer": observer, "netsim/tomography": observer, "netsim/simple": observer,
	"internal/matching": observer, "internal/cover": observer, "internal/turns": observer,
	"metrics": metric, "metrics/study": experiment, "metrics/study/catalog": listing, "metrics/report": report,
	"trace/tracetest": testKit, "netsim/netsimtest": testKit,
	"examples": example, "internal/cmd": example, "internal": shared,
}

func layerOf(path string) (layer, bool) {
	path, ours := strings.CutPrefix(path, module+"/")
	for ours {
		if l, ok := layers[path]; ok {
			return l, true
		}
		i := strings.LastIndex(path, "/")
		path, ours = path[:max(i, 0)], i > 0
	}
	return 0, false
}

// faults returns the rules that a package breaks, given all that it imports,
// directly and not.
func faults(path string, direct, all []string) (broken []string) {
	from, ok := layerOf(path)
	if !ok {
		return []string{"it belongs to no layer"}
	}
	for _, dep := range all {
		to, ours := layerOf(dep)
		ours = ours && to != shared && from != shared
		switch {
		case ours && to > from:
			broken = append(broken, "imports point down, but it depends on "+dep)
		case ours && to == observer && (from == metric || from == experiment):
			broken = append(broken, "it must treat every observer alike, but depends on "+dep)
		case strings.HasPrefix(dep, "gonum.org/v1/plot") && from != report && (from != example || slices.Contains(direct, dep)):
			broken = append(broken, "only metrics/report may draw, but it depends on "+dep)
		case dep == "pgregory.net/rapid" && from != testKit && from != shared:
			broken = append(broken, "only the test kits may depend on "+dep)
		case dep == "net" && from != testKit && from != shared:
			broken = append(broken, "it depends on net, and so on the C library, whose threads use up a cap on address space")
		case dep == "golang.org/x/term" && from != example:
			broken = append(broken, "library code never prints, but it depends on "+dep)
		}
	}
	return broken
}

func TestImportRules(t *testing.T) {
	// go test keeps a result until a file that the test itself opened changes.
	touchSources(t)
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		parts := strings.Split(line, ";")
		if parts[0] == module {
			continue
		}
		checked++
		for _, fault := range faults(parts[0], strings.Fields(parts[1]), strings.Fields(parts[2])) {
			t.Errorf("%s: %s", parts[0], fault)
		}
	}
	if checked == 0 {
		t.Error("go list found no packages")
	}
}

func touchSources(t *testing.T) {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" && d.IsDir() {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".go") {
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportRulesCatchFaults(t *testing.T) {
	for _, c := range [][2]string{
		{"trace/mix", module + "/sda"},
		{"trace/mixnet", module + "/internal/cover"},
		{"metrics/study", module + "/internal/matching"},
		{"netsim", module + "/netsim/tracer"},
		{"ssd", module + "/metrics"},
		{"metrics/study", module + "/ssd/joint"},
		{"metrics/study", module + "/metrics/report"},
		{"kalman", "gonum.org/v1/plot/vg"},
		{"examples/audit", "gonum.org/v1/plot"},
		{"sda", "pgregory.net/rapid"},
		{"examples/mesh", "net"},
		{"misc", "fmt"},
	} {
		if faults(module+"/"+c[0], c[1:], c[1:]) == nil {
			t.Errorf("%s may import %s", c[0], c[1])
		}
	}
}
