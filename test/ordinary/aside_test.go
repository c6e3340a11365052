package ordinary

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

const ragged = "id,item\n2,nut\n3,pin,extra\n"

func TestAFileThatIsSetAsideBlocksNothing(t *testing.T) {
	for name, source := range map[string]Settings{"stays": nil, "deleted": removals["Delete"], "deduplicated": {"DeduplicateFiles": true}, "listed": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachProtocol(t, func(f *feed) {
				byDates := host.ReplayPlanned
				if name == "listed" {
					byDates = host.ReplayImpossible
					f.loadFrom(f.List(Settings{"Connection": "partner"}), nil)
				} else {
					f.load(source, nil)
				}
				f.put("a.csv", "id,item\n1,bolt\n")
				f.put("b.csv", ragged)
				f.put("c.csv", "id,item\n4,cog\n")
				f.MustFail("b.csv")
				f.MustFail("b.csv")
				aside := f.setAside(state.AsideRequest{})[0]
				f.expectIDs("1 4")
				f.put("b.csv", ragged) // sent again as it was
				f.expectIDs("1 4")
				f.expectIDs("1 4")

				f.put("b.csv", "id,item\n2,nut\n3,pin\n")
				f.expectIDs("1 4 2 3")
				f.withState(func(s *state.Store) error {
					kept, _, err := s.Receipt(aside.Ref())
					content, readErr := os.ReadFile(kept.OriginalIn(f.Options.DataDir))
					if left, _ := s.SetAsideFiles(); string(content) != ragged || len(left) > 0 {
						f.t.Errorf("the original has %q, and %d files are set aside", content, len(left))
					}
					return errors.Join(err, readErr)
				})
				if all := f.Replay(host.ReplayRequest{Until: time.Now(), DryRun: true}, byDates); len(all.Files) != 3 {
					f.t.Errorf("a replay by dates takes %d files", len(all.Files))
				}
				f.Replay(host.ReplayRequest{Run: aside.Run, Seq: aside.Seq}, host.ReplayUnconfirmed, "may be this file's correction")
			})
		})
	}
}

func TestAFileThatIsSetAsideIsReplayedLater(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "SFTP")
	f.load(nil, nil)
	f.put("b.csv", ragged)
	f.MustFail("b.csv")
	f.setAside(state.AsideRequest{File: "B.CSV"})
	f.expectIDs("")
	originals, err := filepath.Glob(filepath.Join(state.Dir(f.Options.DataDir, "test"), "originals"))
	f.must(errors.Join(err, os.RemoveAll(originals[0]))) // as KeepLocalDays would

	f.Replay(named("b.csv"), host.ReplayIncomplete)
	f.expectIDs("")
	f.Chain("csvdecoder.Rejected", Node("WriteRecords", Settings{"Path": "/rejected/%BASENAME%.csv"}))
	if result := f.Replay(named("b.csv"), host.ReplayDone).Files[0].Result; len(result.Rejects) != 1 || result.Rejects[0] != "/rejected/b.csv" {
		t.Errorf("the rejected rows are listed as %q", result.Rejects)
	}
	f.expectIDs("2")
	f.put("b.csv", ragged+"4,cog\n")
	f.expectIDs("2 4")
}

func TestAGrownFileThatIsSetAsideKeepsItsPlace(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(nil, nil)
	f.put("log.csv", "id,item\n2,nut\n")
	f.expectIDs("2")
	f.put("log.csv", ragged)
	f.MustFail("log.csv")
	f.setAside(state.AsideRequest{})
	f.expectIDs("2")
	f.setAside(state.AsideRequest{Undo: true})
	f.MustFail("log.csv")
	f.setAside(state.AsideRequest{})
	f.put("log.csv", "id,item\n2,nut\n3,pin\n")
	f.expectIDs("2 3")
}

func TestAPartIsSetAsideOnlyWhenThatIsConfirmed(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(nil, Settings{"Mode": "Replace"})
	f.put("part-1.csv", "id,item\n1,bolt\n")
	f.put("part-2.csv", ragged)
	f.MustFail("part-2.csv")
	f.withState(func(s *state.Store) error {
		if _, err := s.SetAside(f.Options.DataDir, state.AsideRequest{}); !errors.Is(err, state.ErrIsPart) {
			t.Errorf("want a refusal, got %v", err)
		}
		return nil
	})
	f.setAside(state.AsideRequest{Confirmed: true})
	f.expectIDs("1")
	if run := f.expectIDs("1"); run.Files > 0 {
		t.Errorf("the other part is taken in every run")
	}
	f.Replay(named("part-2"), host.ReplayUnconfirmed, "replaces the table")
}
