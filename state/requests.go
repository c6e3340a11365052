package state

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
)

// A command that needs a run hands its request to the process that owns the flow, which has the flow's
// parameters and secrets, and knows when the flow is free.

// ErrNoOwner is why [Ask] fails when no process has the flow.
var ErrNoOwner = errors.New("no process has the flow")

// Answerer carries out a request of another process. Its context ends when that process stops waiting.
type Answerer func(ctx context.Context, request []byte) (answer []byte, err error)

type answered struct {
	Answer []byte
	Error  string
}

// Answer has the requests of [Ask] passed to answer, in place of any earlier function, until the store is closed.
func (s *LazyStore) Answer(answer Answerer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answer == nil {
		requests, err := listen(s.dir, requestsFile, s.serveRequest)
		if err != nil {
			return err
		}
		s.ownership.onClose(requests.close)
	}
	s.answer = answer
	return nil
}

func (s *LazyStore) serveRequest(ctx context.Context, conn net.Conn) {
	var request []byte
	if gob.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn) // it ends when the asker does
	}()
	s.mu.Lock()
	answer := s.answer
	s.mu.Unlock()
	result, err := answer(ctx, request)
	reply := answered{Answer: result}
	if err != nil {
		reply.Error = err.Error()
	}
	_ = gob.NewEncoder(conn).Encode(reply) // the asker may have left
}

// Ask sends a request to the process that owns a flow, and waits for its answer. The end of ctx withdraws
// the request, and the owner then answers with what it has done.
func Ask(ctx context.Context, dataDir, flow string, request []byte) ([]byte, error) {
	conn, err := dialSocket(Dir(dataDir, flow), requestsFile)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoOwner, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.(*net.UnixConn).CloseWrite() })() // if that fails, the owner is gone
	var reply answered
	if err = gob.NewEncoder(conn).Encode(request); err == nil {
		err = gob.NewDecoder(conn).Decode(&reply)
	}
	if err != nil {
		return nil, fmt.Errorf("the process that has the flow ended before it answered (%w); `flowrun runs` shows what it did", err)
	} else if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	return reply.Answer, nil
}
