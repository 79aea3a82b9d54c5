package tui

import (
	"context"
	"errors"
	"time"
)

// jobKind says what a job does, in the status bar's words.
type jobKind string

const (
	searchJob jobKind = "Searching"
	sortJob   jobKind = "Sorting"
	saveJob   jobKind = "Saving"
)

// job is a long task that the user waits for and can cancel.
type job struct {
	kind   jobKind
	cancel context.CancelFunc
	// queued holds the searches that were asked for meanwhile, so that no key is lost.
	queued []func()
}

func (a *app) isRunning(kind jobKind) bool { return a.job != nil && a.job.kind == kind }

// startJob runs work in the background, in place of any job but a save. What
// work returns runs on the event loop, unless it failed or was cancelled.
func (a *app) startJob(kind jobKind, work func(context.Context) (finish func(), err error)) {
	if a.isRunning(saveJob) {
		a.warn("A save is not finished; wait, or press Esc to cancel it")
		return
	}
	a.cancelJob()
	ctx, cancel := context.WithCancel(a.ctx)
	started := &job{kind: kind, cancel: cancel}
	a.job = started
	a.spawn(func() {
		defer cancel()
		finish, err := work(ctx)
		a.post(func() {
			if a.job == started {
				a.endJob(finish, err)
			}
		})
	})
}

func (a *app) endJob(finish func(), err error) {
	queued := a.job.queued
	a.job = nil
	if err != nil {
		if !errors.Is(err, context.Canceled) {
			a.warn(err.Error())
		}
		return
	}
	finish()
	for _, next := range queued {
		next()
	}
}

func (a *app) cancelJob() {
	if a.job != nil {
		a.job.cancel()
		a.job = nil
	}
}

// dropJob cancels a job whose result is no longer wanted. A save always is.
func (a *app) dropJob() {
	if !a.isRunning(saveJob) {
		a.cancelJob()
	}
}

// await polls until done is true or ctx ends.
func await(ctx context.Context, done func() bool) {
	for !done() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
}

// awaitFor is await for a limited time.
func awaitFor(limit time.Duration, done func() bool) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	await(ctx, done)
}
