package git

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

const maxQuestions = 20 // to the server, about one push

// Losses returns a sentence for each ref of the push that does not provably keep
// its history. pack is what follows the push's head. serverKeeps answers whether
// old is an ancestor of commits that the push builds on.
func (p Push) Losses(pack *bufio.Reader, serverKeeps func(old string, edge []string) bool) (losses []string) {
	var history History
	questions := 0
	for _, u := range p.Updates {
		switch {
		case u.Deletes():
			losses = append(losses, fmt.Sprintf("It deletes %s.", u.Ref))
		case u.Creates():
		case strings.HasPrefix(u.Ref, "refs/tags/"):
			losses = append(losses, fmt.Sprintf("It is a force push: it moves the tag %s.", u.Ref))
		default:
			if history == nil {
				history = ReadHistory(pack, len(u.Old))
			}
			kept, edge := history.Reaches(u.New, u.Old)
			if !kept && len(edge) > 0 && questions < maxQuestions {
				questions++
				kept = serverKeeps(u.Old, edge)
			}
			if !kept {
				losses = append(losses, fmt.Sprintf("It is a force push: %s would lose commit %.10s.", u.Ref, u.Old))
			}
		}
	}
	return losses
}

// CopyRefs copies the list of refs with which a server opens a connection.
func CopyRefs(to io.Writer, server io.Reader) error {
	for from := io.TeeReader(server, to); ; {
		if line, err := readLine(from); err != nil || line == "" {
			return err
		}
	}
}
