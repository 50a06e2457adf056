package openapi

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// minSecret is the length of the shortest text that is taken for a credential. A shorter one is as likely to be data.
const minSecret = 6

var (
	// By its name, a value is surely a credential, surely none, or neither.
	secretName = regexp.MustCompile(`(?i)auth|key|token|secret|cookie|pass|session|sig|credential`)
	plainName  = regexp.MustCompile(`(?i)^(accept|content-|user-agent|host$)|version`)

	neverEscaped = regexp.MustCompile(`[A-Za-z0-9]+`)
	mayBeEscaped = regexp.MustCompile(`[^A-Za-z0-9]`)
)

func (c credentials) isSecret(name string) bool {
	return secretName.MatchString(name) || c.keys[strings.ToLower(name)]
}

// hideInResult replaces the credentials that an API has echoed. Values that may be data, such as an account's name, stay.
func (c credentials) hideInResult(text []byte) []byte { return hide(text, c.secrets(c.isSecret)) }

// hideInError also replaces the values that only may be credentials.
func (c credentials) hideInError(text string) string {
	return string(hide([]byte(text), c.secrets(func(name string) bool { return c.isSecret(name) || !plainName.MatchString(name) })))
}

// secrets returns the values under the chosen names, the cookies, and the tokens and passwords inside them.
func (c credentials) secrets(chosen func(name string) bool) (secrets []string) {
	for _, named := range []map[string][]string{c.header, c.query} {
		for name, values := range named {
			if chosen(name) {
				secrets = append(secrets, values...)
			}
		}
	}
	for _, cookie := range c.cookies() {
		secrets = append(secrets, cookie.Value)
	}
	for _, secret := range secrets {
		if scheme, token, found := strings.Cut(strings.TrimSpace(secret), " "); found {
			secrets = append(secrets, strings.TrimSpace(token))
			if login, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
				// An API key is the password, or the user of a login with none or with a mere "x".
				user, password, _ := strings.Cut(string(login), ":")
				if secrets = append(secrets, password); len(password) < minSecret {
					secrets = append(secrets, user)
				}
			}
		}
	}
	return secrets
}

// hide takes the longest secret first, since it may hold another.
func hide(text []byte, secrets []string) []byte {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		absent := func(word string) bool { return !bytes.Contains(text, []byte(word)) }
		if len(secret) >= minSecret && !slices.ContainsFunc(neverEscaped.FindAllString(secret, -1), absent) {
			text = regexp.MustCompile(mayBeEscaped.ReplaceAllStringFunc(secret, spellings)).ReplaceAllLiteral(text, []byte("[credential]"))
		}
	}
	return text
}

// spellings is a pattern for a character as JSON, a URL or HTML may write it. Servers differ in which ones they escape.
func spellings(character string) string {
	r, inURL := []rune(character)[0], ""
	for _, b := range []byte(character) {
		inURL += fmt.Sprintf("%%(25)?%02x", b)
	}
	if r == ' ' {
		inURL += `|\+`
	}
	return fmt.Sprintf(`(?i:\\*\x{%x}|\\+u%04[1]x|&#0*%[1]d;|&#x0*%[1]x;|&[a-z]+;|%s)`, r, inURL)
}
