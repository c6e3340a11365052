package encode

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/formats/parquet"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/state"
)

const columnTypesTable state.Table = "parquet-types"

// storedTypes keeps the column types of the Parquet files at one Path in the flow's state. They commit
// with the files that have them.
type storedTypes struct {
	ledger *batch.Ledger
	path   string // the setting, with its tokens
}

func (s storedTypes) key(kind string) string { return paths.Digest(fmt.Sprintf("%q %q", s.path, kind)) }

// Load implements parquet.TypeStore.
func (s storedTypes) Load(kind string) (map[string]parquet.ColumnType, error) {
	types := map[string]parquet.ColumnType{}
	record, err := s.ledger.Get(columnTypesTable, s.key(kind))
	if record != nil && json.Unmarshal(record, &types) != nil {
		err = errors.New("the stored types of Parquet columns are damaged; restore the flow's state from a backup, or set Path to a new folder")
	}
	return types, err
}

// Save implements parquet.TypeStore.
func (s storedTypes) Save(kind string, types map[string]parquet.ColumnType) {
	record, _ := json.Marshal(types) // it is only text
	s.ledger.Set(state.Change{Table: columnTypesTable, Key: s.key(kind), Value: record})
}
