package parse

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/generator/internal/diag"
	"github.com/nitrogen/nitrogen/generator/internal/model"
)

var (
	// origin leaves out all that could add a directive to the policy that a host builds.
	origin      = regexp.MustCompile(`^(https?|wss?)://((\*\.)?[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?$`)
	permissions = []string{"camera", "microphone", "geolocation", "clipboardWrite"}
)

// sandbox reads what a view asks of its host.
func (p *parser) sandbox(t *model.Tool, own *written) {
	s := model.Sandbox{
		Connect: own.list("connect"), Assets: own.list("assets"), Frames: own.list("frames"), BaseURI: own.list("baseuri"),
		Permissions: own.list("permissions"), Domain: own.text("domain"),
	}
	if own.has("border") {
		s.Border = new(own.text("border").Name == "true")
	}
	t.Sandbox = s

	if options := s.Options(); len(options) > 0 && !t.IsView() {
		key, _, _ := strings.Cut(options[0], "=")
		p.problems.Errorf(own.text(key).Pos, "option %q is only for a view; start the URI with %s, or remove it", key, model.ViewScheme)
	}
	for _, ref := range slices.Concat(s.Connect, s.Assets, s.Frames, s.BaseURI) {
		if !origin.MatchString(ref.Name) {
			p.problems.Errorf(ref.Pos, "%q is not an origin; write a scheme and a host with no path, as in https://api.example.com or https://*.example.com", ref.Name)
		}
	}
	for _, ref := range s.Permissions {
		if !slices.Contains(permissions, ref.Name) {
			p.problems.Errorf(ref.Pos, "unknown permission %q%s", ref.Name, diag.Suggest(ref.Name, permissions))
		}
	}
}
