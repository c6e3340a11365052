package batch_test

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
)

// Each file has a unit. What a failed one has staged is dropped, and the others commit.
func ExampleCoordinator() {
	const taken state.Table = "taken"
	backend := state.Memory()
	at := store.Defaults()
	at.TransferProtocol = store.Local
	at.RemotePath, _ = os.MkdirTemp("", "example")
	defer os.RemoveAll(at.RemotePath)
	data, err := store.Open(at, store.Drivers{store.Local: local.New}, store.Env{})
	if err != nil {
		panic(err)
	}

	place := batch.Place{Store: data}
	ledger := batch.NewCoordinator(context.Background(), batch.Config{
		State: backend, Data: place, Staging: "staging",
		Find: func(string) (batch.Place, error) { return place, nil },
	})
	err = ledger.Run(func() error {
		for _, name := range []string{"a.csv", "bad.csv", "c.csv"} {
			_ = ledger.Within(batch.Unit, func(*batch.Batch) error {
				ledger.Set(state.Change{Table: taken, Key: name, Value: []byte("yes")})
				if name == "bad.csv" {
					return errors.New("it is cut off")
				}
				return nil
			})
		}
		return nil
	})
	fmt.Println(err)
	_ = backend.Scan(taken, "", func(name string, _ []byte) bool {
		fmt.Println(name)
		return true
	})
	// Output:
	// <nil>
	// a.csv
	// c.csv
}
