package worker

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paddock/paddock/internal/textfile"
)

// TokenFile returns an [Authorizer] for a file with an identity and its token on
// each line, separated by spaces. Blank lines and comments, from a # that starts
// a word, are ignored. The file is read once.
func TokenFile(path string) (Authorizer, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("token file: %w", err)
	}
	defer file.Close()
	// A comment may be in any encoding, so parseTokens validates the entries alone.
	text, err := textfile.ReadUnvalidated(file, path)
	if err != nil {
		return nil, fmt.Errorf("token file: %w", err)
	}
	tokens, err := parseTokens(text)
	if err != nil {
		return nil, fmt.Errorf("token file %s: %w", path, err)
	}
	return func(_ context.Context, credential string) (string, error) {
		if credential == "" {
			return "", errors.New("this node needs a credential")
		}
		// Digests have one length, and every entry is compared, so timing tells nothing about a token.
		digest, match := sha256.Sum256([]byte(credential)), -1
		for i := range tokens {
			match = subtle.ConstantTimeSelect(subtle.ConstantTimeCompare(digest[:], tokens[i].digest[:]), i, match)
		}
		if match < 0 {
			return "", errors.New("the credential is not in this node's token file")
		}
		return tokens[match].identity, nil
	}, nil
}

type token struct {
	identity string
	digest   [sha256.Size]byte
}

// isHeading reports whether a word would title the column of tokens.
func isHeading(word string) bool {
	singular := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(word), ":"), "s")
	return slices.Contains([]string{"token", "credential", "secret", "key", "password"}, singular)
}

// parseTokens never quotes a line in an error, since that would print a secret.
func parseTokens(text string) ([]token, error) {
	var tokens []token
	lineOf := map[[sha256.Size]byte]int{}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		words := strings.Fields(line)
		if comment := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "#") }); comment >= 0 {
			words = words[:comment]
		}
		if len(words) == 0 {
			continue
		}
		if entry := strings.Join(words, ""); !utf8.ValidString(entry) || strings.ContainsFunc(entry, func(r rune) bool { return !unicode.IsPrint(r) }) {
			return nil, fmt.Errorf("line %d holds a character that cannot be printed; save the file as UTF-8 text", i+1)
		}
		if len(words) != 2 {
			return nil, fmt.Errorf("line %d has %d words; write an identity, a space, and a token that does not start with #", i+1, len(words))
		}
		if len(tokens) == 0 && isHeading(words[1]) {
			return nil, fmt.Errorf("line %d looks like a heading, and would let in whoever guesses it; start it with #, or make a token with `openssl rand -hex 16`", i+1)
		}
		digest := sha256.Sum256([]byte(words[1]))
		if first, repeated := lineOf[digest]; repeated {
			return nil, fmt.Errorf("line %d repeats the token of line %d; give each its own", i+1, first)
		}
		lineOf[digest] = i + 1
		tokens = append(tokens, token{words[0], digest})
	}
	if len(tokens) == 0 {
		return nil, errors.New("it has no tokens, so it would refuse everyone; write an identity and a token on each line")
	}
	return tokens, nil
}
