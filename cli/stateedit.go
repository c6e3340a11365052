package cli

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

type edited struct {
	Flow    string
	Changed int
	Message string
}

// edit applies a change to the state of the flow in args[0], and then says what it did.
func (a *app) edit(args []string, change func(flow string, s *state.Store) (changed int, message string, err error)) error {
	if err := a.requireOneFlow(args); err != nil {
		return err
	}
	var result edited
	err := a.visit(args, func(name string, s *state.Store) (err error) {
		result.Flow = name
		result.Changed, result.Message, err = change(name, s)
		return err
	})
	if err == nil {
		a.showEdit(result)
	}
	return err
}

// editBetweenRuns is edit for a change that a run could undo, or be misled by.
func (a *app) editBetweenRuns(args []string, change func(flow string, s *state.Store) (int, string, error)) error {
	return a.edit(args, func(name string, s *state.Store) (_ int, _ string, err error) {
		if a.db != nil {
			if s, err = a.lease(name); err != nil {
				return 0, "", err
			}
			defer s.Close()
		} else if runs, err := s.Runs(1); err != nil {
			return 0, "", err
		} else if s.Owned() && len(runs) > 0 && runs[0].Status == state.Running {
			return 0, "", errors.New("the flow is in a run; try again when the run has ended, or stop the flow")
		}
		return change(name, s)
	})
}

func (a *app) showEdit(result edited) { a.showOne(result, "  ", "%s: %s", result.Flow, result.Message) }

func (a *app) forgetCommand() *cobra.Command {
	var all bool
	command := a.stateAction("forget FLOW (PATTERN... | --all)", "Drop marks, so that their files are taken again", cobra.MinimumNArgs(1),
		func(args []string) error { return a.forget(args, all) })
	command.Long = `Drop marks, so that their files are taken again if the source still has them.

A PATTERN is a path as "flowrun state marks" shows it, or a glob. A glob without a / is matched
against the file's name, in any folder. Letter case counts.`
	command.Flags().BoolVar(&all, "all", false, "drop every mark of the flow")
	return command
}

func (a *app) forget(args []string, all bool) error {
	patterns := args[1:]
	if all == (len(patterns) > 0) {
		return usagef("give either the files to forget, as in `flowrun state forget FLOW 'orders-*.csv'`, or --all")
	}
	return a.edit(args, func(_ string, s *state.Store) (int, string, error) {
		// A pattern that is some mark's very path means that file alone, whatever characters it has.
		exact := map[string]bool{}
		if err := state.ScanReceipts(s, "", func(r state.Receipt) bool {
			if r.Remembered() && slices.Contains(patterns, r.Place.Path) {
				exact[r.Place.Path] = true
			}
			return true
		}); err != nil {
			return 0, "", err
		}
		globs := slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return exact[pattern] })
		for _, glob := range globs {
			if !doublestar.ValidatePattern(glob) {
				return 0, "", usagef("%q is neither a mark's path nor a glob; close its [ or {, or put a \\ before it", glob)
			}
		}
		n, err := s.Forget(func(r state.Receipt) bool {
			return all || exact[r.Place.Path] || slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, r.Place.Path) })
		})
		if err == nil && n == 0 && !all {
			err = fmt.Errorf("no mark matches %s; `flowrun state marks` lists them", strings.Join(patterns, " or "))
		}
		return n, "forgot " + count(n, "mark"), err
	})
}

func matches(glob, file string) bool {
	if !strings.Contains(glob, "/") {
		file = path.Base(file)
	}
	return doublestar.MatchUnvalidated(glob, file)
}

func (a *app) abandonCommand() *cobra.Command {
	command := a.stateAction("abandon FLOW COMMIT", "Give up the pending steps of a commit", cobra.ExactArgs(2), a.abandon)
	command.Long = `Give up the pending steps of a commit that can never finish; "flowrun state pending" lists them.

An output of the commit that is not yet published is lost, and its source file stays where it is.
The file still counts as taken: use "flowrun state forget" to have it taken again.`
	return command
}

func (a *app) abandon(args []string) error {
	return a.editBetweenRuns(args, func(_ string, s *state.Store) (int, string, error) {
		n, err := batch.Abandon(s, args[1])
		if err == nil && n == 0 {
			err = fmt.Errorf("no commit %s is pending; `flowrun state pending` lists those that are", args[1])
		}
		return n, "gave up " + count(n, "step") + ". Outputs that were not published are lost, and the source files stay where they are. " +
			"They are taken again only after `flowrun state forget`.", err
	})
}

func (a *app) retry(args []string) error {
	return a.editBetweenRuns(args, func(_ string, s *state.Store) (int, string, error) {
		n, err := batch.RetryNow(s)
		return n, count(n, "step") + " had been backing off; the next run tries every pending step", err
	})
}

func (a *app) acceptKey(args []string) error {
	_, fingerprint, err := store.ParseHostKey(args[2])
	if err != nil {
		return usagef("FINGERPRINT: %v", err)
	}
	return a.edit(args, func(_ string, s *state.Store) (int, string, error) {
		key, err := storedKey(s, args[1])
		if err != nil {
			return 0, "", err
		}
		key.Fingerprint, key.Seen = fingerprint, time.Now()
		return 1, fmt.Sprintf("the host key of %s is now %s", key.Address, fingerprint), s.SetHostKey(args[1], key)
	})
}

func (a *app) forgetKey(args []string) error {
	return a.edit(args, func(_ string, s *state.Store) (int, string, error) {
		key, err := storedKey(s, args[1])
		if err != nil {
			return 0, "", err
		}
		return 1, fmt.Sprintf("forgot the host key of %s; the next one that it shows will be trusted", key.Address), s.ForgetHostKey(args[1])
	})
}

func storedKey(s *state.Store, address string) (state.HostKey, error) {
	key, found, err := s.HostKey(address)
	if err == nil && !found {
		err = fmt.Errorf("no host key is stored for %s; give HOST:PORT as `flowrun state host-keys` shows it, with any secret spelled out", address)
	}
	return key, err
}
