package cluster

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/internal/scheduler"
	"github.com/flowrun/flowrun/state/datafile"
)

const (
	// lateAfter is more than the workers' clocks may differ by.
	lateAfter = 2 * time.Second
	// missedAfter is how late a Cron without CatchUp may start.
	missedAfter = time.Minute
)

// catchUpWindow is how far back Temporal looks for the times that it has missed while it was down.
func catchUpWindow(table host.Timetable) time.Duration {
	if table.Cron != "" && !table.CatchUp {
		return missedAfter
	}
	return 365 * 24 * time.Hour
}

// overdue is what the workers share about a flow's timers. Temporal keeps one run waiting behind the current
// one, and this tells whether that is still wanted. After downtime, both would make up for the same gap.
type overdue struct {
	// StoppedAt is when the last run that a user stopped ended.
	StoppedAt time.Time
	// Late is each trigger's last run that began late. It served all times up to its start.
	Late map[string]lateStart
	// Repeated has each trigger's times that have come due already, before the clocks were put back.
	Repeated map[string]span `json:",omitempty"`
}

type lateStart struct{ Due, Started time.Time }

func (c *Cluster) overduePath(flow string) string {
	return datafile.Path(c.dataDir, "timers", fmt.Sprintf("cluster-%.12x.json", sha256.Sum256([]byte(c.idPrefix(flow)))))
}

// isObsolete reports whether a scheduled job is no longer wanted. In doubt, it is wanted.
func (c *Cluster) isObsolete(j job, plan scheduler.Plan, attempt int32) bool {
	if j.Due.IsZero() {
		return false
	}
	var table host.Timetable
	if i := slices.IndexFunc(plan.Timetables, func(t host.Timetable) bool { return t.Trigger == j.Trigger }); i >= 0 {
		table = plan.Timetables[i]
	}
	c.noteFirstShowing(j, table) // whether or not it is wanted
	waitedForAWorker := attempt == 1 && j.Due.Before(c.joined) && time.Since(j.Due) > missedAfter
	if waitedForAWorker && table.Cron != "" && !table.CatchUp {
		return true
	}
	known, _ := datafile.Read[overdue](c.overduePath(j.Flow))
	late := known.Late[j.Trigger]
	return j.Due.Before(known.StoppedAt) || j.Due.After(late.Due) && j.Due.Before(late.Started) || known.Repeated[j.Trigger].holds(j.Due)
}

// noteLateStart keeps the start of a job's first attempt and first partition, which the others cannot precede.
func (c *Cluster) noteLateStart(j job) {
	if j.Due.IsZero() || time.Since(j.Due) < lateAfter {
		return
	}
	if known, _ := datafile.Read[overdue](c.overduePath(j.Flow)); known.Late[j.Trigger].Due.Equal(j.Due) {
		return
	}
	c.updateOverdue(j.Flow, func(o *overdue) {
		if o.Late == nil {
			o.Late = map[string]lateStart{}
		}
		if !o.Late[j.Trigger].Due.Equal(j.Due) {
			o.Late[j.Trigger] = lateStart{j.Due, time.Now()}
		}
	})
}

func (c *Cluster) noteStop(flow string) {
	c.updateOverdue(flow, func(o *overdue) { o.StoppedAt = time.Now() })
}

func (c *Cluster) updateOverdue(flow string, edit func(*overdue)) {
	err := datafile.Update(c.overduePath(flow), func(o *overdue) error {
		edit(o)
		return nil
	})
	if err != nil {
		c.log.Warn("a timer that is overdue may start one more run", "flow", flow, "error", err)
	}
}
