package server

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/flowrun/flowrun/internal/accounts"
)

func (s *Server) listAccounts(x *exchange) error {
	all, err := s.accounts.Accounts()
	if err != nil {
		return err
	}
	return x.reply(all)
}

func (s *Server) addAccount(x *exchange) error {
	var request accounts.NewAccount
	if err := x.decode(maxSmallBody, &request); err != nil {
		return err
	}
	x.entry.Detail = fmt.Sprintf("name=%s role=%s", request.Name, request.Role)
	added, err := s.accounts.Add(request)
	if err != nil {
		return err
	}
	x.status = http.StatusCreated
	return x.reply(added)
}

func (s *Server) changeAccount(x *exchange) error {
	var change accounts.Change
	if err := x.decode(maxSmallBody, &change); err != nil {
		return err
	}
	if change.Role != nil {
		x.entry.Detail += " role=" + string(*change.Role)
	}
	if change.Password != nil {
		x.entry.Detail += " new password"
	}
	changed, err := s.accounts.Change(x.PathValue("name"), change)
	if err != nil {
		return err
	}
	return x.reply(changed)
}

func (s *Server) removeAccount(x *exchange) error {
	if err := s.accounts.Remove(x.PathValue("name")); err != nil {
		return err
	}
	return x.done()
}

func (s *Server) listTokens(x *exchange) error {
	all, err := s.accounts.Tokens()
	if err != nil {
		return err
	}
	return x.reply(all)
}

func (s *Server) addToken(x *exchange) error {
	var request struct {
		Name, Flow string
		Role       accounts.Role
	}
	if err := x.decode(maxSmallBody, &request); err != nil {
		return err
	}
	x.entry.Flow, x.entry.Detail = request.Flow, fmt.Sprintf("name=%s role=%s", request.Name, request.Role)
	issued, err := s.accounts.AddToken(accounts.Token{Name: request.Name, Role: request.Role, Flow: request.Flow, CreatedBy: x.caller.Name})
	if err != nil {
		return err
	}
	x.status = http.StatusCreated
	return x.reply(issued)
}

func (s *Server) removeToken(x *exchange) error {
	if err := s.accounts.RemoveToken(x.PathValue("name")); err != nil {
		return err
	}
	return x.done()
}

func (s *Server) setServeToken(x *exchange) error {
	var request struct{ On *bool }
	if err := x.decode(maxSmallBody, &request); err != nil {
		return err
	} else if request.On == nil {
		return failf(http.StatusBadRequest, "the request has no On; give true or false")
	}
	x.entry.Detail = fmt.Sprint("on=", *request.On)
	if err := s.accounts.SetServeToken(*request.On); err != nil {
		return err
	}
	return x.done()
}

func (s *Server) readSSO(x *exchange) error {
	settings, err := s.accounts.SSO()
	if err != nil {
		return err
	}
	return x.reply(map[string]any{"Settings": settings, "RedirectUrl": settings.RedirectURL()})
}

func (s *Server) setSSO(x *exchange) error {
	var settings accounts.SSO
	if err := x.decode(16*maxSmallBody, &settings); err != nil {
		return err
	}
	if err := s.accounts.SetSSO(x.Context(), &settings); err != nil {
		return err
	}
	x.entry.Detail = fmt.Sprintf("issuer=%s admins=%s operators=%s viewers=%s", settings.Issuer,
		strings.Join(settings.Admins, ","), strings.Join(settings.Operators, ","), strings.Join(settings.Viewers, ","))
	return s.readSSO(x)
}

func (s *Server) removeSSO(x *exchange) error {
	if err := s.accounts.SetSSO(x.Context(), nil); err != nil {
		return err
	}
	return x.done()
}
