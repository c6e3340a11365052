package cli

import (
	"bufio"
	"os"
	"strings"

	"golang.org/x/term"
)

// askYesNo asks a question on the terminal. Without one, and for --json, the answer is no.
func (a *app) askYesNo(question string) bool {
	if a.json || !term.IsTerminal(int(os.Stdin.Fd())) || !isTerminal(a.console.stderr) {
		return false
	}
	a.console.write(false, printable(question)+" [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
