package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock/paddock/loadtest/internal/report"
	"github.com/paddock/paddock/loadtest/internal/stats"
	"github.com/paddock/paddock/loadtest/internal/workload"
)

const (
	isolatedVM = "isolated-vm"
	workerd    = "workerd"
	fasterPeer = "the faster peer"
	perSecond  = "runs/s"
)

type row struct {
	name, title string
	workload    workload.Workload
	mode        Mode
	// throughput says that the row counts runs per second, and does not time single ones.
	throughput bool
	// against names the peers that Paddock's median is divided by.
	against []string
}

func rows() []row {
	named := workload.Named()
	return []row{
		{"trivial", "trivial program", named["trivial"], Defaults, false, []string{fasterPeer}},
		{"sequence", "20 calls in sequence", named["sequence"], Defaults, false, []string{fasterPeer}},
		{"fanout", "100 calls at once", named["fanout"], Defaults, false, []string{fasterPeer}},
		{"rows", "10,000 rows from a tool", named["rows"], Defaults, false, []string{fasterPeer}},
		{"reused", "throughput, peers reuse processes", named["trivial"], Defaults, true, []string{isolatedVM, workerd}},
		{"fresh", "throughput, process per job", named["trivial"], ProcessPerJob, true, []string{isolatedVM}},
	}
}

// Result is one line of the comparison.
type Result struct {
	Row     string  `json:"row"`
	Title   string  `json:"title"`
	Unit    string  `json:"unit"`
	PauseMs float64 `json:"pauseMs"`
	// BackToBack marks a row's repeat without the pause.
	BackToBack bool               `json:"backToBack"`
	Medians    map[string]float64 `json:"medians"`
	Ratios     []Ratio            `json:"ratios"`
}

// Ratio is a build of Paddock's median over a peer's.
type Ratio struct {
	Contender string  `json:"contender"`
	Against   string  `json:"against"`
	Ratio     float64 `json:"ratio"`
}

func (r *Result) addRatios(row row, contenders []Contender) {
	for _, c := range contenders {
		for _, peer := range row.against {
			if peer == fasterPeer {
				peer = isolatedVM
				if other, ran := r.Medians[workerd]; ran && (r.Medians[peer] == 0 || other < r.Medians[peer]) {
					peer = workerd
				}
			}
			if !c.Ours || r.Medians[peer] == 0 {
				continue
			}
			r.Ratios = append(r.Ratios, Ratio{Contender: c.Name, Against: peer, Ratio: stats.Ratio(r.Medians[c.Name], r.Medians[peer])})
		}
	}
}

// Results is the whole comparison.
type Results []Result

// Tables lays out the medians, and then the ratios.
func (results Results) Tables() []report.Table {
	var names []string
	for _, r := range results {
		for name := range r.Medians {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	medians := report.Table{Title: "Medians", Rows: [][]string{append([]string{"Workload", "Unit"}, names...)}}
	ratios := report.Table{Title: "Ratios of medians"}
	ratios.Add("Workload", "Build", "Against", "Ratio", "Of")
	for _, backToBack := range []bool{false, true} {
		for _, r := range results {
			if r.BackToBack != backToBack {
				continue
			}
			title := r.Title
			if r.Unit != perSecond && r.PauseMs == 0 {
				title += ", back to back"
			}
			cells := []any{title, r.Unit}
			for _, name := range names {
				if median, ran := r.Medians[name]; ran {
					cells = append(cells, median)
				} else {
					cells = append(cells, "")
				}
			}
			medians.Add(cells...)
			for _, q := range r.Ratios {
				ratios.Add(title, q.Contender, q.Against, q.Ratio, r.Unit)
			}
			if r.PauseMs > 0 {
				medians.Notes = []string{fmt.Sprintf("Unless back to back, every contender rests %g ms before each timed run.", r.PauseMs)}
			}
		}
	}
	if len(ratios.Rows) == 1 {
		return []report.Table{medians}
	}
	return []report.Table{medians, ratios}
}

// RowNames lists the rows, separated by commas.
func RowNames() string {
	var names []string
	for _, r := range rows() {
		names = append(names, r.name)
	}
	return strings.Join(names, ",")
}
