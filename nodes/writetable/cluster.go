package writetable

import (
	"context"
	"fmt"

	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/state"
)

// sessionName is the application_name by which a run's successors know its connection.
const sessionName = "flowrun %s %d/%d %d"

// SetLease implements batch.LeaseAware.
func (s *session) SetLease(t state.LeaseInfo) { s.leaseInfo = t }

// endStaleConnections ends the connections of the flow's runs that have lost their lease. The open
// transaction of a frozen worker, or of a machine that has vanished, would hold its locks for hours.
func (s *session) endStaleConnections(ctx context.Context, conn connection) error {
	own := s.leaseInfo
	if own.Epoch == 0 {
		return nil
	}
	if s.address.Dialect == database.MySQL { // its sessions have no names, so the server is to end one that has been left
		_, err := conn.Query(ctx, "SET wait_timeout = 600")
		return err
	}
	if _, err := conn.Query(ctx, "SELECT set_config('application_name', $1, false)", fmt.Sprintf(sessionName, own.Flow, own.Number, own.Of, own.Epoch)); err != nil {
		return err
	}
	others, err := conn.Query(ctx, "SELECT DISTINCT application_name FROM pg_stat_activity WHERE application_name LIKE $1", "flowrun "+own.Flow+" %")
	for _, row := range others {
		var other state.LeaseInfo
		if _, scanErr := fmt.Sscanf(row[0], sessionName, &other.Flow, &other.Number, &other.Of, &other.Epoch); err == nil && scanErr == nil && own.Supersedes(other) {
			_, err = conn.Query(ctx, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1 AND usename = session_user", row[0])
		}
	}
	return err
}
