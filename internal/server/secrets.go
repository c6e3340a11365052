package server

import (
	"errors"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/internal/secretstore"
)

func (s *Server) listSecrets(x *exchange) error {
	if err := s.config.Options.Secrets.Reload(); err != nil {
		return err
	}
	return x.reply(s.config.Options.Secrets.List())
}

func (s *Server) setSecret(x *exchange) error {
	var request struct{ Value string }
	if err := x.decode(2*expr.MaxSecretSize, &request); statusOf(err) == http.StatusBadRequest { // the decoder's message may quote the value
		return failf(http.StatusBadRequest, `cannot read the request; send {"Value": "..."}`)
	} else if err != nil {
		return err
	}
	err := secretstore.In(s.config.Options.DataDir).Set(x.PathValue("name"), request.Value)
	if errors.Is(err, secretstore.ErrInvalid) {
		return unprocessable(err)
	} else if err != nil {
		return err
	}
	return s.describeSecret(x)
}

func (s *Server) removeSecret(x *exchange) error {
	current := s.config.Options.Secrets.Describe(x.PathValue("name"))
	switch err := secretstore.In(s.config.Options.DataDir).Remove(current); {
	case err == nil:
		return s.describeSecret(x)
	case !errors.Is(err, secretstore.ErrNotStored):
		return err
	case current.Source == "":
		return failure{http.StatusNotFound, err}
	default:
		return failure{http.StatusConflict, err}
	}
}

// describeSecret puts a change into effect, and answers with how the secret now stands.
func (s *Server) describeSecret(x *exchange) error {
	_ = s.config.Options.Secrets.Reload() // a fault in another source is logged, and does not undo this change
	return x.reply(s.config.Options.Secrets.Describe(x.PathValue("name")))
}

// storeTyped moves the passwords and keys that a flow from the editor spells out into the stored secrets, if asked to.
func (s *Server) storeTyped(x *exchange, id string, text jsontext.Value) (jsontext.Value, error) {
	if !x.flag("storeSecrets") {
		return text, nil
	}
	doc, _ := flows.ParseDocument("", text)
	if doc == nil {
		return text, nil // saving says what is wrong with it
	}
	options := s.config.Options
	err := document.ExtractSecrets(id, doc.Root, options, func(wish, value string) (string, error) {
		return secretstore.In(options.DataDir).Add(wish, value, options.Secrets.Names())
	})
	if errors.Is(err, secretstore.ErrInvalid) {
		return nil, unprocessable(err)
	} else if err != nil {
		return nil, err
	}
	_ = options.Secrets.Reload() // as in describeSecret
	return doc.Root.MarshalJSON()
}
