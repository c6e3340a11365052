package server

import (
	"errors"
	"net/http"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/alerts"
)

func (s *Server) listAlerts(x *exchange) error {
	list, err := s.scheduler.Alerts().List(x.flag("closed"))
	if err != nil {
		return err
	}
	return x.reply(list)
}

// onAlert answers with the alert as change leaves it.
func (s *Server) onAlert(change func(book *alerts.Book, id, who string) (alerts.Alert, error)) handler {
	return func(x *exchange) error {
		alert, err := change(s.scheduler.Alerts(), x.PathValue("alert"), x.entry.Who)
		if errors.Is(err, alerts.ErrNotOpen) {
			return failf(http.StatusNotFound, "%v", err)
		}
		x.entry.Flow = alert.Flow
		// After any other error, this server keeps the change until it can record it.
		return x.reply(alert)
	}
}

func (s *Server) testAlerts(x *exchange) error {
	err := alerts.SendTest(x.Context(), s.config.FlowDir, s.config.Options.Options)
	switch {
	case err == nil:
		return x.done()
	case errors.Is(err, alerts.ErrNoDestination), errors.As(err, new(flows.Problems)):
		return unprocessable(err)
	}
	return failf(http.StatusBadGateway, "%v", err)
}
