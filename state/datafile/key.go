package datafile

import "crypto/rand"

// Key returns the random key that a data folder keeps under a name, and makes it at the first call.
// With an error comes a key that serves until the process ends.
func Key(dataDir, name string) (string, error) {
	path := Path(dataDir, "keys", name)
	key, err := Read[string](path)
	if key == "" && err == nil {
		err = Update(path, func(kept *string) error {
			if *kept == "" {
				*kept = rand.Text()
			}
			key = *kept
			return nil
		})
	}
	if err != nil {
		return rand.Text(), err
	}
	return key, nil
}
