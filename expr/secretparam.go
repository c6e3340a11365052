package expr

import (
	"errors"
	"regexp"
	"sync"

	"github.com/expr-lang/expr/ast"
)

// SecretName is the value of a parameter that stands for a secret. An expression that reads the
// parameter reads that secret, which is checked, masked and rotated as if it were named outright.
type SecretName string

var (
	namesSecret = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^=\s*Secrets\.([\pL\pN_]+)\s*$`) })

	errParamName = errors.New("one of the parameters is a secret, so each needs a fixed name; write Params.Name")
)

// SecretIn returns the secret that a text of the form =Secrets.Name names.
func SecretIn(text string) (SecretName, bool) {
	if match := namesSecret().FindStringSubmatch(text); match != nil {
		return SecretName(match[1]), true
	}
	return "", false
}

// readSecretParams puts Secrets.Name in place of each parameter that stands for a secret.
func readSecretParams(tree *ast.Node, params map[string]any) error {
	unnamed := 0 // mentions of Params that no constant name follows
	ast.Walk(tree, visitor(func(node *ast.Node) {
		if id, ok := (*node).(*ast.IdentifierNode); ok && id.Value == "Params" {
			unnamed++
		} else if variable, name := field(*node); variable == "Params" && name != nil {
			unnamed--
			declared, _ := paramName(params, name.Value)
			if secret, ok := params[declared].(SecretName); ok {
				ast.Patch(&(*node).(*ast.MemberNode).Node, &ast.IdentifierNode{Value: "Secrets"})
				name.Value = string(secret)
			}
		}
	}))
	if unnamed > 0 {
		for _, value := range params {
			if _, ok := value.(SecretName); ok {
				return errParamName
			}
		}
	}
	return nil
}
