package server

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/internal/backup"
)

func (s *Server) backupSite() backup.Site {
	return backup.Site{DataDir: s.config.Options.DataDir, Shared: s.config.Options.Shared}
}

// withSpool calls work with a private file, which is then removed.
func (s *Server) withSpool(work func(*os.File) error) error {
	spool, err := os.CreateTemp(s.scratch, "backup-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	return work(spool)
}

// backUp leaves out the service's own files, since saved versions of flows hold literal passwords.
func (s *Server) backUp(x *exchange) error {
	return s.withSpool(func(spool *os.File) error {
		saved, err := s.backupSite().Write(spool, false)
		if err != nil {
			return unprocessable(err)
		}
		if i := slices.IndexFunc(saved, func(flow backup.Saved) bool { return flow.Error != "" }); i >= 0 {
			return failf(http.StatusInternalServerError, "cannot back up %s: %s; `flowrun backup` saves the other flows", saved[i].Flow, saved[i].Error)
		}
		x.w.Header().Set("Content-Type", "application/zip")
		x.w.Header().Set("Content-Disposition", "attachment; filename=flowrun-"+time.Now().UTC().Format("20060102T150405Z")+".zip")
		http.ServeContent(x.w, x.Request, "", time.Time{}, spool)
		return nil
	})
}

func (s *Server) restore(x *exchange) error {
	names := x.URL.Query()["name"]
	x.entry.Detail = strings.Join(names, ", ")
	return s.withSpool(func(spool *os.File) error {
		_, size, err := s.receiveFile(x, spool)
		if err != nil {
			return err
		}
		opened, err := backup.Open(spool, size)
		if err != nil {
			return unprocessable(err)
		}
		restored, err := opened.Restore(s.backupSite(), names, x.flag("replace"))
		if err != nil {
			return unprocessable(err)
		}
		return x.reply(restored)
	})
}
