package realserver

import (
	"errors"
	"fmt"
)

// The proxies. Location.Proxy is the setting that reaches one.
const (
	Tinyproxy  Kind = "tinyproxy"  // HTTP CONNECT
	Microsocks Kind = "microsocks" // SOCKS5
)

func (s *Server) proxy() ([]string, error) {
	l := &s.Location
	login := "proxy:" + l.Password + "@" + l.Address()
	switch s.Kind {
	case Microsocks:
		l.Proxy = "socks5://" + login
		return []string{"microsocks", "-i", host, "-p", fmt.Sprint(l.Port), "-u", "proxy", "-P", l.Password}, nil
	case Tinyproxy:
		l.Proxy = "http://" + login
		return []string{"tinyproxy", "-d", "-c", s.file("config")}, s.writeConfig([]string{
			"Listen " + host, fmt.Sprint("Port ", l.Port), "BasicAuth proxy " + l.Password, "MaxClients 500", "Timeout 60", "LogLevel Connect",
		})
	}
	return nil, errors.New("no such kind of proxy")
}
