package writetable

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// maxPostgresName is the length in bytes at which PostgreSQL silently cuts a name off.
const maxPostgresName = 63

// maxMySQLName is the most characters that MySQL allows in a name.
const maxMySQLName = 64

// systemColumns are the columns that every PostgreSQL table has, and that none may declare.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// tableName returns the name under which the database can store a table. Tables that exist depend
// on the result, so it must never change.
func tableName(dialect database.Dialect, name string) string {
	fits := dialect == database.SQLite || len(name) <= maxPostgresName || dialect == database.MySQL && utf8.RuneCountInString(name) <= maxMySQLName
	if fits {
		return name
	}
	suffix := "_" + paths.Digest(looseName(name))[:8]
	return strings.ToValidUTF8(name[:maxPostgresName-len(suffix)], "") + suffix
}

// columnNames is tableName for columns.
func columnNames(dialect database.Dialect, names []string) []string {
	stored := slices.Clone(names)
	for i, name := range names {
		stored[i] = tableName(dialect, name)
		if dialect == database.PostgreSQL && slices.Contains(systemColumns, name) {
			stored[i] += "_"
		}
	}
	return stored
}

// looseName drops the letter case and the separators of words, so that Order ID, OrderId and order_id
// are equal. It keeps those that tell _id from id, and 1.1 from 11.
func looseName(name string) string {
	var loose []rune
	separated := false
	for _, r := range strings.ToLower(strings.TrimSpace(name)) {
		if len(loose) > 0 && (unicode.IsSpace(r) || strings.ContainsRune("_-.", r)) {
			separated = true
			continue
		}
		if separated && unicode.IsDigit(r) && unicode.IsDigit(loose[len(loose)-1]) {
			loose = append(loose, '_')
		}
		loose, separated = append(loose, r), false
	}
	return string(loose)
}

// matchColumns returns the position in have of each wanted name, or -1. Names pair up as they are
// spelt, then in any letter case, then by looseName; no column is given to two names.
func matchColumns(have, wanted []string) ([]int, error) {
	positions, taken := slices.Repeat([]int{-1}, len(wanted)), make([]bool, len(have))
	for _, key := range []func(string) string{func(name string) string { return name }, strings.ToLower, looseName} {
		if !slices.Contains(positions, -1) {
			break
		}
		free := make(map[string][]int, len(have))
		for i, name := range have {
			if !taken[i] {
				free[key(name)] = append(free[key(name)], i)
			}
		}
		for i, name := range wanted {
			switch found := free[key(name)]; {
			case positions[i] >= 0 || len(found) == 0:
			case len(found) > 1:
				return nil, fmt.Errorf("the column %s could mean %s or %s; rename it to one of them with a Map node",
					quote(name), quote(have[found[0]]), quote(have[found[1]]))
			case taken[found[0]]:
				return nil, fmt.Errorf("the columns %s and %s could both mean %s; rename one of them with a Map node",
					quote(wanted[slices.Index(positions, found[0])]), quote(name), quote(have[found[0]]))
			default:
				positions[i], taken[found[0]] = found[0], true
			}
		}
	}
	return positions, nil
}
