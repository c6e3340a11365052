package accounts

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"
)

// Account is a person, who signs in either with a password or by single sign-on.
type Account struct {
	Name string
	Role Role
	SSO  bool `json:"Sso"`
	// FromGroups says that single sign-on made the account, and sets its role at each sign-in.
	FromGroups bool
	Created    time.Time
}

type storedAccount struct {
	Account
	Password *passwordHash `json:",omitzero"`
	// Subject is the provider's id for the person, from their first sign-in. A name can pass to someone else.
	Subject string `json:",omitzero"`
	Stamp   string
}

func (a *storedAccount) caller() Caller {
	c := Caller{Name: a.Name, Role: a.Role, Via: ViaPassword, stamp: a.Stamp}
	if a.SSO {
		c.Via = ViaSSO
	}
	return c
}

func (a *storedAccount) endSessions() { a.Stamp = rand.Text() }

func (a *storedAccount) setRole(role Role) {
	if !role.Includes(a.Role) {
		a.endSessions()
	}
	a.Role = role
}

func (d *directory) account(name string) (*storedAccount, error) {
	if a := d.Accounts[keyOf(name)]; a != nil {
		return a, nil
	}
	return nil, refuse(ErrNotFound, "there is no account %q; `flowrun accounts` lists them", name)
}

func (d *directory) add(account Account) (*storedAccount, error) {
	key, err := d.claim(account.Name)
	if err != nil {
		return nil, err
	}
	account.Name, account.Created = key, time.Now().UTC()
	d.Accounts[key] = &storedAccount{Account: account, Stamp: rand.Text()}
	return d.Accounts[key], nil
}

// Accounts lists the accounts by name.
func (s *Store) Accounts() (all []Account, err error) {
	d, err := s.read()
	for _, name := range slices.Sorted(maps.Keys(d.Accounts)) {
		all = append(all, d.Accounts[name].Account)
	}
	return all, err
}

// NewAccount has either a Password or SSO.
type NewAccount struct {
	Name     string
	Role     Role
	Password string
	SSO      bool `json:"Sso"`
}

// Add makes an account.
func (s *Store) Add(n NewAccount) (added Account, err error) {
	role, err := parseRole(n.Role, ladder...)
	if err != nil {
		return added, err
	}
	var hash *passwordHash
	if n.SSO && n.Password != "" {
		return added, refuse(ErrInvalid, "an account has either a password or single sign-on; give one of them")
	} else if !n.SSO {
		if hash, err = hashPassword(n.Password); err != nil {
			return added, err
		}
	}
	err = s.update(func(d *directory) error {
		a, err := d.add(Account{Name: n.Name, Role: role, SSO: n.SSO})
		if err == nil {
			a.Password, added = hash, a.Account
		}
		return err
	})
	return added, err
}

// Change says what to change of an account. What is nil stays.
type Change struct {
	Role     *Role
	Password *string
}

// Change alters an account. A new password or a lower role ends its sessions.
func (s *Store) Change(name string, change Change) (changed Account, err error) {
	err = s.update(func(d *directory) error {
		a, err := d.account(name)
		if err != nil {
			return err
		}
		err = a.apply(change)
		changed = a.Account
		return err
	})
	return changed, err
}

func (a *storedAccount) apply(change Change) (err error) {
	switch {
	case change == Change{}:
		return refuse(ErrInvalid, "nothing would change; give a Role or a Password")
	case change.Role != nil && a.FromGroups:
		return refuse(ErrConflict, "the role of %s follows from their groups; change those at the provider, or remove the account and add it with a role of its own", a.Name)
	case change.Password != nil && a.SSO:
		return refuse(ErrConflict, "%s signs in by single sign-on, and has no password here", a.Name)
	}
	if change.Role != nil {
		role, err := parseRole(*change.Role, ladder...)
		if err != nil {
			return err
		}
		a.setRole(role)
	}
	if change.Password != nil {
		a.Password, err = hashPassword(*change.Password)
		a.endSessions()
	}
	return err
}

// Remove deletes an account, which ends its sessions.
func (s *Store) Remove(name string) error {
	return s.update(func(d *directory) error {
		_, err := d.account(name)
		delete(d.Accounts, keyOf(name))
		return err
	})
}
