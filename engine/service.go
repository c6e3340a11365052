package engine

import (
	"errors"
	"sync"

	"github.com/flowrun/flowrun/batch"
)

// Client is a node whose steps act on a service, such as a database.
type Client interface {
	// Service returns the name by which steps find the service, and a function that connects to it. The
	// name must hold no secret, and be the same for all settings that reach the same service. Both may
	// use only fixed settings, since recovery needs them before the node has been called.
	Service() (ref string, open func(data batch.Place) batch.Service)
}

// Service returns the service of a node that is a [Client]. Nodes with the same one share it, and
// the engine closes it when the run ends.
func (c *Call) Service() batch.Service {
	ref, _ := c.node.impl.(Client).Service()
	service, _ := c.run.findService(ref) // this node has it
	return service
}

// AsService lets steps reach each node of this type as a [batch.NodeService]. They run outside any
// call, so validation refuses settings that depend on the run.
func (t *NodeType) AsService() *NodeType {
	t.isService = true
	return t
}

// services holds a run's services by their names.
type services struct {
	mu    sync.Mutex
	byRef map[string]batch.Service
}

func (r *run) findService(ref string) (batch.Service, error) {
	s := &r.services
	s.mu.Lock()
	defer s.mu.Unlock()
	if service, ok := s.byRef[ref]; ok {
		return service, nil
	}
	for _, n := range r.flow.nodes {
		if n.kind.isService && batch.NodeRef(n.id) == ref {
			return batch.NodeService{Node: n.impl}, nil
		}
		if client, ok := n.impl.(Client); ok {
			if name, open := client.Service(); name == ref {
				if s.byRef == nil {
					s.byRef = map[string]batch.Service{}
				}
				s.byRef[ref] = open(r.ledger.Data)
				if leased, ok := s.byRef[ref].(batch.LeaseAware); ok {
					leased.SetLease(r.lease)
				}
				return s.byRef[ref], nil
			}
		}
	}
	return nil, errors.New("no node of the flow writes there any more; put its settings back, or give the step up with flowrun state abandon")
}

func (s *services) close() {
	for _, service := range s.byRef {
		service.Close()
	}
}
