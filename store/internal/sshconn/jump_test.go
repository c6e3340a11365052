package sshconn

import (
	"net"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/internal/socket"
)

func TestClosingAStuckTunnelLeavesTheJumpHost(t *testing.T) {
	stuck, _ := net.Pipe()
	jump := socket.New(t.Context(), stuck, time.Hour)
	conn := withDeadlines(stuck, jump)
	if _, err := conn.Write([]byte("never taken")); err != nil {
		t.Fatal(err)
	}
	conn.Close()
	select {
	case <-jump.Context().Done():
	case <-time.After(time.Minute):
		t.Error("the connection to the jump host is still open")
	}
}
