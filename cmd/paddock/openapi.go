package main

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/openapi"
)

// openAPIFlags name the REST APIs that are a program's providers.
type openAPIFlags struct {
	Documents []string `name:"openapi" sep:"none" placeholder:"NAME=FILE_OR_URL" help:"An OpenAPI or Swagger document, whose operations are the tools of the provider NAME. May be repeated."`
	URLs      []string `name:"openapi-url" sep:"none" placeholder:"NAME=URL" help:"That API's server, with any base path, in place of the document's."`
	Headers   []string `name:"openapi-header" sep:"none" placeholder:"'NAME=Header: value'" help:"A header for that API, in which $${VAR} is an environment variable. May be repeated."`
	Include   []string `name:"openapi-include" sep:"none" placeholder:"NAME=FILTER" help:"Offer only these operations: tag:TAG, method:METHOD or a tool's name, with * for any text. May be repeated."`
	Exclude   []string `name:"openapi-exclude" sep:"none" placeholder:"NAME=FILTER" help:"Leave out these operations. May be repeated."`
}

// configs never quotes a URL or a header in an error, since either may hold a credential.
func (f openAPIFlags) configs() (configs []openapi.Config, err error) {
	find := func(name string) int {
		return slices.IndexFunc(configs, func(c openapi.Config) bool { return c.Name == name })
	}
	for _, entry := range f.Documents {
		name, document, _ := strings.Cut(entry, "=")
		if name = strings.TrimSpace(name); document == "" || strings.ContainsAny(name, "/:") {
			return nil, usagef("--openapi is NAME=FILE_OR_URL, with the name that programs use; write, for example, --openapi pets=openapi.yaml")
		}
		if find(name) >= 0 {
			return nil, usagef("--openapi gives %q twice; keep one", name)
		}
		configs = append(configs, openapi.Config{Name: name, Document: document, Headers: map[string]string{}})
	}
	for _, flag := range []struct {
		name, form string
		entries    []string
		apply      func(config *openapi.Config, value string) (ok bool)
	}{
		{"--openapi-url", "URL", f.URLs, func(c *openapi.Config, text string) bool {
			c.URL = expandURL(text, &err)
			return true
		}},
		{"--openapi-header", "Header: value", f.Headers, func(c *openapi.Config, header string) bool {
			name, value, ok := strings.Cut(header, ":")
			c.Headers[strings.TrimSpace(name)] = strings.TrimSpace(expandVariables(value, strings.TrimSpace, &err))
			return ok
		}},
		{"--openapi-include", "FILTER", f.Include, func(c *openapi.Config, entry string) bool { return addFilter(&c.Include, entry) }},
		{"--openapi-exclude", "FILTER", f.Exclude, func(c *openapi.Config, entry string) bool { return addFilter(&c.Exclude, entry) }},
	} {
		for _, entry := range flag.entries {
			name, value, _ := strings.Cut(entry, "=")
			if i := find(strings.TrimSpace(name)); i < 0 || value == "" || !flag.apply(&configs[i], value) {
				return nil, usagef("%s is 'NAME=%s', with the NAME of an --openapi", flag.name, flag.form)
			}
		}
	}
	return configs, err
}

func addFilter(filter *openapi.Filter, entry string) bool {
	list := &filter.Names
	if kind, rest, _ := strings.Cut(entry, ":"); kind == "tag" {
		list, entry = &filter.Tags, rest
	} else if kind == "method" {
		list, entry = &filter.Methods, rest
	}
	*list = append(*list, strings.TrimSpace(entry))
	return entry != ""
}

// urlParts splits a URL into its scheme and user, its host and path, and its query.
var urlParts = regexp.MustCompile(`(?s)^([^/]*//[^/?]*@)?([^?]*)(.*)$`)

// expandURL escapes the variables in the user and the query. A slash in a password would otherwise make a host of the user.
func expandURL(text string, err *error) string {
	escape := func(value string) string {
		return strings.ReplaceAll(url.QueryEscape(strings.TrimSpace(value)), "+", "%20")
	}
	parts := urlParts.FindStringSubmatch(text)
	return expandVariables(parts[1], escape, err) + expandVariables(parts[2], strings.TrimSpace, err) + expandVariables(parts[3], escape, err)
}

var variable = regexp.MustCompile(`\$\{\w+\}`)

// expandVariables replaces ${VAR}, and leaves any other dollar sign, which a token may hold.
func expandVariables(text string, write func(string) string, err *error) string {
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		value := write(os.Getenv(strings.Trim(reference, "${}")))
		if value == "" {
			*err = usagef("%s, in a flag of --openapi, is not set; export it", reference)
		}
		return value
	})
}
