package report_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/madcap-ib/madcap/decode/layers"
	"github.com/madcap-ib/madcap/internal/analyze"
	"github.com/madcap-ib/madcap/internal/analyze/analyzetest"
	"github.com/madcap-ib/madcap/internal/report"
)

func craftedStatistics() *analyze.Statistics {
	a := analyze.New(analyze.Options{Statistics: true})
	c := analyzetest.New(a.Observe)
	get := analyzetest.Get(layers.ClassSA, layers.AttrPathRecord, 1)
	get.Notes.PID, get.Notes.Comm = 7, []byte("a\x1bb")
	c.Send(get, get, get.Response().Status(layers.StatusSANoRecords))
	c.Wait(2 * time.Millisecond)
	c.Send(analyzetest.CM(layers.AttrREQ, 2, 5, 0).With64(32, 0x01061144).Between(3, 1))
	c.Send(analyzetest.CM(layers.AttrREJ, 2, 0, 5).With16(34, 8).Between(1, 3))
	c.Idle(0)
	a.Finish()
	statistics := a.Statistics()
	statistics.Start = statistics.Start.UTC()
	return statistics
}

func TestStatisticsText(t *testing.T) {
	const want = `@@`
	var out strings.Builder
	if err := report.WriteStatistics(&out, craftedStatistics(), 2); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
		os.WriteFile("/tmp/an/stats.txt", []byte(out.String()), 0o600)
	}
}

func TestStatisticsJSON(t *testing.T) {
	var out strings.Builder
	if err := report.WriteStatisticsJSON(&out, craftedStatistics()); err != nil {
		t.Fatal(err)
	}
	var got map[string]json.RawMessage
	if err := json.Unmarshal([]byte(strings.Join(strings.Fields(out.String()), "")), &got); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{
		"start":     `"2025-01-01T00:00:00Z"`,
		"mads":      `5`,
		"frames":    `6`,
		"latency":   `{"count":2,"min":0.00001,"p50":0.00001,"p90":0.00001,"p99":0.00001,"max":0.00001}`,
		"processes": `[{"comm":"a\u001bb","pid":7,"mads":2,"requests":1,"retries":1,"errors":1,"unanswered":0}]`,
		"sweeps":    `[]`,
		"services":  `[{"service_id":"0x0000000001061144","name":"TCPport4420(NVMe-oF)","attempts":1,"established":0,"rejected":1,"timed_out":0}]`,
		"evictions": `{"transactions":0,"rmpp_transfers":0,"connections":0,"fabric":0,"statistics":0}`,
	} {
		if string(got[key]) != want {
			t.Errorf("%s is %s, want %s", key, got[key], want)
		}
	}
}
