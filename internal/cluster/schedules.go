package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/internal/scheduler"
)

const (
	syncInterval = 500 * time.Millisecond
	// resyncInterval is how often a worker puts right what others have done to the schedules, as one
	// with an older copy of the folder may.
	resyncInterval = 30 * time.Second
	// longPoll is more than the time between two polls of an idle worker.
	longPoll = 75 * time.Second
)

// schedules keeps one schedule in Temporal for each Timer in the folder. Every worker does so.
type schedules struct {
	*Cluster
	flows *scheduler.Scheduler
	// notes has, by id, the schedules that exist as far as this worker knows. A note is a digest of the settings.
	notes map[string]string
}

func (s *schedules) sync(ctx context.Context) {
	ticker := time.NewTicker(syncInterval)
	defer ticker.Stop()
	var resynced time.Time
	var applied uint64
	for failing := false; ; {
		var err error
		resync, changes := failing || time.Since(resynced) > resyncInterval, s.flows.Changes()
		if resync {
			resynced, err = time.Now(), s.list(ctx)
		}
		if err == nil && (resync || changes != applied) {
			applied, err = changes, s.apply(ctx)
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Warn("cannot bring Temporal's schedules up to date yet", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *schedules) list(ctx context.Context) error {
	entries, err := s.temporal.ScheduleClient().List(ctx, client.ScheduleListOptions{PageSize: 1000})
	notes := map[string]string{}
	for err == nil && entries.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = entries.Next(); err == nil && strings.HasPrefix(entry.ID, s.queue+"/") {
			notes[entry.ID] = entry.Note
		}
	}
	s.notes = notes
	return err
}

func (c *Cluster) scheduleID(flow, trigger string) string {
	return c.idPrefix(flow) + url.PathEscape(trigger)
}

// prefixOf returns the idPrefix of the flow that a schedule belongs to.
func prefixOf(schedule string) string { return schedule[:strings.LastIndexByte(schedule, '/')+1] }

// apply goes on after a fault, so that one schedule that Temporal refuses blocks no other.
func (s *schedules) apply(ctx context.Context) (err error) {
	keep := map[string]bool{}
	for _, f := range s.flows.Flows() {
		plan, usable := f.Plan()
		keep[s.idPrefix(f.ID)] = !usable // other workers may have a version that works
		for _, table := range plan.Timetables {
			id := s.scheduleID(f.ID, table.Trigger)
			note := fmt.Sprintf("Kept by flowrun, which undoes changes. %.8x", sha256.Sum256(fmt.Append(nil, table, plan.Partitions)))
			keep[id] = true
			if s.notes[id] != note && ctx.Err() == nil {
				err = errors.Join(err, s.put(ctx, id, note, table, request{f.ID, []string{table.Trigger}, plan.Partitions, true}))
			}
		}
	}
	for id := range s.notes {
		if !keep[id] && !keep[prefixOf(id)] {
			err = errors.Join(err, s.remove(ctx, id))
		}
	}
	return err
}

func (s *schedules) put(ctx context.Context, id, note string, table host.Timetable, o request) error {
	spec := specOf(id, table)
	action := &client.ScheduleWorkflowAction{ID: id, Workflow: workflowName, Args: []any{o}, TaskQueue: s.queue, WorkflowTaskTimeout: taskTimeout}
	// A run that comes due during another starts after it, as on a single machine.
	_, err := s.temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{ID: id, Spec: spec, Action: action, Note: note,
		Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE, CatchupWindow: catchUpWindow(table), TriggerImmediately: table.RunOnStart})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		err = s.temporal.ScheduleClient().GetHandle(ctx, id).Update(ctx, client.ScheduleUpdateOptions{
			DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
				schedule := in.Description.Schedule
				schedule.Spec, schedule.Action, schedule.State = &spec, action, &client.ScheduleState{Note: note}
				schedule.Policy = &client.SchedulePolicies{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE, CatchupWindow: catchUpWindow(table)}
				return &client.ScheduleUpdate{Schedule: &schedule}, nil
			}})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", id, err)
	}
	s.notes[id] = note
	return nil
}

func (s *schedules) remove(ctx context.Context, id string) error {
	if err := s.temporal.ScheduleClient().GetHandle(ctx, id).Delete(ctx); err != nil && !errors.As(err, new(*serviceerror.NotFound)) {
		return fmt.Errorf("%s: %w", id, err)
	}
	delete(s.notes, id)
	return nil
}

// WasScheduled implements [scheduler.Remote].
func (c *Cluster) WasScheduled(ctx context.Context, id, trigger string, t time.Time) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	schedule, err := c.temporal.ScheduleClient().GetHandle(ctx, c.scheduleID(id, trigger)).Describe(ctx)
	if errors.As(err, new(*serviceerror.NotFound)) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("cannot ask Temporal for the flow's schedules: %w", err)
	}
	return schedule.Info.CreatedAt.Before(t), nil
}

// NextTick implements [scheduler.Remote].
func (c *Cluster) NextTick(id string, table host.Timetable, t time.Time) time.Time {
	interval := specOf(c.scheduleID(id, table.Trigger), table).Intervals[0]
	return t.Add(interval.Every - (time.Duration(t.UnixNano())-interval.Offset)%interval.Every)
}

func specOf(id string, table host.Timetable) client.ScheduleSpec {
	if table.Interval > 0 {
		// Temporal counts whole seconds from 1970, so without an offset all feeds would come due together.
		seconds := (table.Interval + time.Second - 1) / time.Second
		offset := time.Duration(crc32.ChecksumIEEE([]byte(id))) % seconds
		return client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: seconds * time.Second, Offset: offset * time.Second}}}
	}
	ranges := func(values []int) (all []client.ScheduleRange) {
		for _, value := range values {
			if last := len(all) - 1; last >= 0 && all[last].End == value-1 {
				all[last].End = value
			} else {
				all = append(all, client.ScheduleRange{Start: value, End: value})
			}
		}
		return all
	}
	spec := client.ScheduleSpec{TimeZoneName: table.Zone}
	for _, c := range table.Calendars {
		spec.Calendars = append(spec.Calendars, client.ScheduleCalendarSpec{Second: ranges(c.Seconds), Minute: ranges(c.Minutes), Hour: ranges(c.Hours),
			DayOfMonth: ranges(c.Days), Month: ranges(c.Months), DayOfWeek: ranges(c.Weekdays), Year: ranges(c.Years)})
	}
	return spec
}

// checkQueueIsOurs refuses a folder that has none of the flows that other workers run on this queue,
// since each side would remove the other's schedules.
func (s *schedules) checkQueueIsOurs(ctx context.Context, dir string) error {
	if err := s.list(ctx); err != nil {
		return fmt.Errorf("cannot list Temporal's schedules: %w", err)
	}
	own := map[string]bool{}
	for _, f := range s.flows.Flows() {
		own[s.idPrefix(f.ID)] = true
	}
	foreign := len(s.notes) > 0
	for id := range s.notes {
		foreign = foreign && !own[prefixOf(id)]
	}
	if !foreign {
		return nil
	}
	queue, err := s.temporal.DescribeTaskQueue(ctx, s.queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	if slices.ContainsFunc(queue.GetPollers(), func(p *taskqueue.PollerInfo) bool { return time.Since(p.GetLastAccessTime().AsTime()) < longPoll }) {
		return fmt.Errorf("%s has none of the flows that other workers run on this queue; give this folder a --queue of its own. "+
			"If it is to replace theirs, stop them, and start this one %s later", dir, longPoll)
	}
	return err
}
