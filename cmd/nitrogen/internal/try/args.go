package try

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var headerLine = regexp.MustCompile("^([\\w!#$%&'*+.^`|~-]+):([\\t\\PC]*)$")

// SetServer fills in the server from a command line: its operands, the words after
// "--", and its headers as "Name: value". An error never repeats a header, which may be a secret.
func (cfg *Config) SetServer(operands, command, headers []string) error {
	if len(command) > 0 {
		if len(operands) > 0 {
			return errors.New("try takes a URL or -- COMMAND, not both")
		}
		if len(headers) > 0 {
			return errors.New("-H needs a URL: a server on stdio gets no headers")
		}
		cfg.Command = command
		return nil
	}
	if len(operands) != 1 {
		return errors.New("try needs one URL, or -- and the command of a server")
	}
	address, err := url.Parse(operands[0])
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return fmt.Errorf("%q is not an http:// or https:// URL; put -- before a command", operands[0])
	}
	cfg.URL = operands[0]
	cfg.Header = http.Header{}
	for _, header := range headers {
		parts := headerLine.FindStringSubmatch(strings.TrimSpace(header))
		if parts == nil {
			return errors.New("-H takes 'Name: value'")
		}
		cfg.Header.Add(parts[1], strings.TrimSpace(parts[2]))
	}
	return nil
}
