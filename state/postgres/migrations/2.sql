-- The records themselves are converted by state.Migrate, in the same transaction. A worker of the
-- earlier version would not understand them, so it loses its leases and cannot take new ones.
DELETE FROM flowrun.leases;
ALTER FUNCTION flowrun.take RENAME TO take_lease;
