package action

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/nodes/kit/placement"
	"github.com/flowrun/flowrun/store"
)

// Precheck applies MaxFilesToDelete and IfExists Fail to the whole list and tests the destinations, before
// any file is touched. It calls isDuplicate for a file whose name is taken, since the source may yet skip it.
func (all *Rules) Precheck(ctx context.Context, files []store.Entry, isDuplicate func(store.Entry) (bool, error)) error {
	claimed := map[string]string{}
	for _, r := range all.rules {
		var err error
		switch {
		case r.When == OnFailure || len(files) == 0:
		case r.Removes() && r.MaxFilesToDelete != nil && len(files) > *r.MaxFilesToDelete:
			err = fmt.Errorf("%d files would be removed from %s, and MaxFilesToDelete allows %d, so none is; check the source's selection, or raise the limit",
				len(files), all.from.URL(""), *r.MaxFilesToDelete)
		case r.Action != Delete:
			err = all.precheckNames(ctx, r, files, claimed, isDuplicate)
			if err == nil {
				err = all.testDestination(ctx, r, files[0])
			}
		}
		if err != nil {
			return r.call.Blame(err)
		}
	}
	return nil
}

// testDestination finds out whether the account may do what the rule's copies need.
func (all *Rules) testDestination(ctx context.Context, r *openRule, file store.Entry) error {
	name, err := r.pathOf(file.Name)
	ledger := r.call.Ledger()
	onlyRenames := r.Action == Move && sameFolders(all.from, r.to)
	switch {
	case err != nil || r.call.Trial():
		return err
	case r.Direct:
		placement.WarnIfHidden(r.call, r.to, name, r.IfExists)
		return nil
	case onlyRenames || r.to.HasTwoPhaseUpload() || r.to.Location().TransferProtocol == store.Local:
		return nil
	}
	area, err := ledger.Area(r.to, paths.Dir(name))
	if err == nil {
		err = placement.FolderOf(r.call, area, "", r.IfExists).Test(ctx)
	}
	if batch.IsOutage(err) && r.When != First { // the outputs need not wait for the destination
		return nil
	}
	return err
}

func (all *Rules) precheckNames(ctx context.Context, r *openRule, files []store.Entry, claimed map[string]string, isDuplicate func(store.Entry) (bool, error)) (err error) {
	targets, clashes := make([]string, len(files)), make([]error, len(files))
	for i, file := range files {
		if targets[i], err = r.pathOf(file.Name); err != nil {
			return err
		}
		if r.IfExists != placement.Fail {
			continue
		}
		key := paths.Key(r.to.URL(targets[i]))
		if other, taken := claimed[key]; taken {
			clashes[i] = fmt.Errorf("%s and %s would both become %s, and IfExists is Fail; put %%FILENAME%% into FileName, or choose KeepBoth", other, file.Name, key)
		}
		claimed[key] = file.Name
	}
	looks := len(files)
	if r.IfExists != placement.Fail {
		looks = 1
		if r.When != First { // one look shows First that the destination answers
			return nil
		}
	}
	err = batch.Each(looks, r.to.Concurrency(), func(i int) error {
		_, err := r.to.Stat(ctx, targets[i])
		if err == nil && r.IfExists == placement.Fail {
			clashes[i] = placement.ExistsError(r.to, targets[i])
		} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
	if err != nil && (r.When == First || ctx.Err() != nil) { // a later step waits for the destination, and never overwrites
		return err
	}
	for i, clash := range clashes {
		if clash == nil {
			continue
		}
		excused, err := all.isCopied(r, files[i])
		if err == nil && !excused {
			excused, err = isDuplicate(files[i])
		}
		if err != nil {
			return err
		} else if !excused {
			return clash
		}
	}
	return nil
}

// findRoots works out how a destination lies to the source's folder on the same server.
func (r *openRule) findRoots(from batch.Place) error {
	root := func(at batch.Place) string {
		if resolved, err := at.RealPath(r.call, ""); err == nil {
			return resolved
		}
		return at.FullPath("") // a folder that is missing has no files to mistake, and any other fault shows later
	}
	r.fromRoot, r.toRoot = root(from), root(r.to)
	if matches := r.FileName.Matcher(); r.fromRoot == r.toRoot && r.below.IsZero() && matches("orders.csv") && matches("report.pdf") {
		return fmt.Errorf("Destination is the folder that the files come from, %s; choose another, or give FileName a fixed part", from.URL(""))
	}
	return nil
}

// Products returns tests for the files and the subfolders of the source's folder that the rules fill.
func (all *Rules) Products() (isFile, isFolder func(relative string) bool) {
	var files, folders []func(string) bool
	for _, r := range all.rules {
		inside, ok := strings.CutPrefix(strings.TrimSuffix(r.toRoot, "/")+"/", strings.TrimSuffix(r.fromRoot, "/")+"/")
		if r.toRoot == "" || !ok {
			continue
		}
		if folder := path.Clean(inside + r.below.String()); folder == "." || strings.EqualFold(folder, "%RELDIR%") {
			files = append(files, r.FileName.Matcher())
		} else {
			folders = append(folders, expr.ResultTemplate(folder, r.below.String()).Matcher())
		}
	}
	anyOf := func(tests []func(string) bool, name string) bool {
		return slices.ContainsFunc(tests, func(matches func(string) bool) bool { return matches(name) })
	}
	return func(relative string) bool {
			name := path.Base(relative)
			return len(files) > 0 && (anyOf(files, name) || anyOf(files, paths.WithoutTimestamp(name)))
		},
		func(relative string) bool { return anyOf(folders, relative) }
}
