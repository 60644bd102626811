package parse

import (
	"encoding/base64"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/nitrogen/nitrogen/generator/internal/model"
)

// icons reads icon= and darkicon=.
func (p *parser) icons(own *written) []model.Icon {
	plain, dark := own.text("icon"), own.text("darkicon")
	switch {
	case plain.Name != "" && dark.Name != "":
		return []model.Icon{p.icon(plain, "light"), p.icon(dark, "dark")}
	case plain.Name != "":
		return []model.Icon{p.icon(plain, "")}
	case dark.Name != "":
		return []model.Icon{p.icon(dark, "dark")}
	}
	return nil
}

// imageTypes are those that the specification names, by a file's extension.
var imageTypes = map[string]string{".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml", ".webp": "image/webp"}

var imageData = regexp.MustCompile(`^data:(image/[a-z0-9.+-]+);base64,(\S+)$`)

// icon allows only the two schemes that clients must not reject.
func (p *parser) icon(source model.Ref, theme string) model.Icon {
	icon := model.Icon{Source: source.Name, Theme: theme}
	switch address, err := url.Parse(source.Name); {
	case strings.HasPrefix(source.Name, "data:"):
		icon.MIME = typeOfImageData(source.Name)
		if icon.MIME == "" {
			p.problems.Errorf(source.Pos, "an icon's data: URI must hold an image in base64, as in data:image/png;base64,iVBORw0KGgo=")
		}
	case err != nil, address.Scheme != "https", address.Hostname() == "", strings.ContainsFunc(source.Name, unicode.IsSpace):
		p.problems.Errorf(source.Pos, "hosts reject the icon %q; use an https URL or a data: URI", source.Name)
	case address.User != nil:
		p.problems.Errorf(source.Pos, "every client would see the credentials in this icon's URL; remove them")
	default:
		icon.MIME = imageTypes[strings.ToLower(path.Ext(address.Path))]
	}
	return icon
}

// typeOfImageData returns the type of the image in a data: URI, or "" if it holds none.
func typeOfImageData(uri string) string {
	match := imageData.FindStringSubmatch(uri)
	if match == nil {
		return ""
	}
	if _, err := base64.StdEncoding.DecodeString(match[2]); err != nil {
		return ""
	}
	return match[1]
}
