package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/alerts"
)

func (a *app) alertsCommand() *cobra.Command {
	var closedToo bool
	command := &cobra.Command{
		Use:   "alerts",
		Short: "List, acknowledge and close alerts, and try where they go",
		Long: `List the open alerts of the data folder. It works while flows are running.

Their notices go where Alerts says, in the file ` + flows.SharedFile + ` beside the flows.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listAlerts(closedToo) },
	}
	command.Flags().BoolVar(&closedToo, "closed", false, "also list those that have closed in the last week")
	command.AddCommand(
		a.audited("acknowledge-alert", a.changeAlertsCommand("ack", "End the reminders of alerts", "acknowledged", (*alerts.Book).Acknowledge)),
		a.audited("close-alert", a.changeAlertsCommand("close", "Close alerts that have been dealt with", "closed", (*alerts.Book).Close)),
		a.audited("test-alerts", &cobra.Command{
			Use:   "test [FOLDER]",
			Short: "Send a test notice to where the alerts of a folder (by default ./flows) go",
			Args:  cobra.MaximumNArgs(1),
			RunE:  func(c *cobra.Command, args []string) error { return a.testAlerts(c, append(args, "flows")[0]) },
		}))
	return command
}

func (a *app) listAlerts(closedToo bool) error {
	list, err := alerts.In(a.dataDir).List(closedToo)
	if err != nil {
		return err
	}
	showList(a, list, "No open alerts in "+a.dataDir+".", "ID,FLOW,KIND,OPENED,STATE,MESSAGE", func(alert alerts.Alert) []any {
		return []any{alert.ID, cmp.Or(alert.Flow, "-"), alert.Kind, clock(alert.Opened), alertState(alert), alert.Message}
	})
	return nil
}

func alertState(alert alerts.Alert) string {
	switch {
	case !alert.Closed.IsZero():
		return "closed"
	case !alert.Recovered.IsZero():
		return "recovering"
	case !alert.Acknowledged.IsZero():
		return "acknowledged by " + alert.AcknowledgedBy
	case alert.NoticeError != "":
		return "open, notice not sent"
	}
	return "open"
}

func (a *app) changeAlertsCommand(verb, short, done string, change func(book *alerts.Book, id, who string) (alerts.Alert, error)) *cobra.Command {
	return &cobra.Command{Use: verb + " ID...", Short: short, Args: cobra.MinimumNArgs(1), RunE: func(_ *cobra.Command, ids []string) error {
		for _, id := range ids {
			alert, err := change(alerts.In(a.dataDir), id, systemUser())
			if err != nil {
				return usageIf(err, alerts.ErrNotOpen)
			}
			a.showOne(alert, "", "Alert %s is %s.", alert.ID, done)
		}
		return nil
	}}
}

func (a *app) testAlerts(command *cobra.Command, dir string) error {
	options, err := a.options()
	if err != nil {
		return err
	}
	err = alerts.SendTest(command.Context(), dir, options.Options)
	if problems, ok := errors.AsType[flows.Problems](err); ok {
		return a.refuse(problems)
	} else if err != nil {
		return usageIf(err, alerts.ErrNoDestination)
	}
	a.showOne(map[string]bool{"Sent": true}, "", "The test notice has been sent.")
	return nil
}
