package crash

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/nodes/kit/deliver"
	"github.com/flowrun/flowrun/pins"
)

// receiverDir has a file for each delivery that the receiver has accepted, named by its key.
const receiverDir = serverDir + "/receiver"

// sender delivers to a receiver that honours keys, and refuses the content of bad.csv.
type sender struct{ Process string }

// processes has the seams of each world's current process, by the world's root.
var processes sync.Map

var senderType = deliver.Node[sender, *pins.FileStream]("Send", "")

func (n *sender) Deliver(_ context.Context, d *deliver.Delivery) error {
	found, _ := processes.Load(n.Process)
	s := found.(*seams)
	body, err := io.ReadAll(d.Body)
	if err != nil {
		return err
	}
	return s.pass("write", receiverDir+"/"+d.Key, func() error {
		if strings.Contains(string(body), "never closed") {
			return pins.BadFile(errors.New("the receiver refuses it"))
		}
		path := s.disk.abs(receiverDir + "/" + d.Key)
		for _, f := range s.disk.taken {
			if f.path() == receiverDir+"/"+d.Key {
				return nil
			}
		}
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, body, 0o666))
	})
}
