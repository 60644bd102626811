package skills_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/skills"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

func folder(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func instructions(name string) string {
	return "---\nname: " + name + "\ndescription: About " + name + "\n---\nDo it well.\n"
}

var shop = folder(map[string]string{
	"skills/README.md":                            "Not in a skill",
	"skills/greeting/SKILL.md":                    instructions("greeting"),
	"skills/greeting/logo.png":                    "\x89PNG\r\n\x1a\n\x00",
	"skills/greeting/.env":                        "SECRET=1",
	"skills/greeting/.git/config":                 "secret",
	"skills/billing/refunds/SKILL.md":             instructions("refunds"),
	"skills/billing/refunds/forms/email.md":       "Dear customer",
	"skills/billing/refunds/forms/SKILL.md":       "A template",
	"skills/billing/refunds/chargebacks/SKILL.md": instructions("chargebacks"),
})

const allOfShop = "billing/refunds billing/refunds/chargebacks greeting"

func serving(t *testing.T, fsys fs.FS, options ...skills.Option) runtime.Option {
	t.Helper()
	controller, err := skills.New(fsys, options...)
	mt.Must(t, err)
	return runtime.WithControllers(controller)
}

func connect(t *testing.T, version string, options ...runtime.Option) *mt.Client {
	t.Helper()
	return mt.Pipe(t, mt.NewServer(t, options...).ServeStream, version)
}

func list(t *testing.T, c *mt.Client) []mcp.Skill {
	t.Helper()
	result, err := c.ListSkills(t.Context(), mcp.ListSkillsRequest{})
	mt.Must(t, err)
	return result.Skills
}

// paths returns the paths of the listed skills.
func paths(t *testing.T, c *mt.Client) string {
	t.Helper()
	var found []string
	for _, skill := range list(t, c) {
		found = append(found, strings.TrimSuffix(strings.TrimPrefix(skill.URI, "skill://"), "/SKILL.md"))
	}
	return strings.Join(found, " ")
}

func resources(t *testing.T, c *mt.Client) string {
	t.Helper()
	result, err := c.ListResources(t.Context(), mcp.ListResourcesRequest{})
	mt.Must(t, err)
	var lines []string
	for _, r := range result.Resources {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(r.URI, " ", r.Name, " ", r.MIMEType, " ", r.Description)))
	}
	return strings.Join(lines, "\n")
}

func read(t *testing.T, c *mt.Client, uri string) string {
	t.Helper()
	result, err := c.ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	mt.Must(t, err)
	if text, isText := result.Contents[0].(mcp.TextResourceContents); isText {
		return text.Text
	}
	data, err := base64.StdEncoding.DecodeString(result.Contents[0].(mcp.BlobResourceContents).Blob)
	mt.Must(t, err)
	return string(data)
}

// verify reads each file of a skill as a host would, and returns them by URI.
func verify(t *testing.T, c *mt.Client, skill mcp.Skill) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, file := range skill.Resources.Files {
		data := read(t, c, file.URI)
		mt.Equal(t, "digest of "+file.URI, file.Digest, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))))
		mt.Equal(t, "size of "+file.URI, file.Size, int64(len(data)))
		files[file.URI] = data
	}
	return files
}

func overHTTP(t *testing.T, options ...runtime.Option) mt.Raw {
	t.Helper()
	_, url := mt.Serve(t, options...)
	return mt.Raw{T: t, Web: mt.Web(t), URL: url, Version: mt.Modern}
}

func TestExtension(t *testing.T) {
	hooked := runtime.WithMCPOptions(server.WithHooks(new(server.Hooks)))
	for _, options := range [][]runtime.Option{{serving(t, shop)}, {serving(t, shop), hooked}} {
		c := connect(t, mt.Modern, options...)
		mt.Equal(t, "settings", fmt.Sprint(c.GetServerCapabilities().Extensions[mcp.ExtensionSkills]), "map[directoryRead:true]")
		mt.Equal(t, "skills", paths(t, c), allOfShop)
		for i, skill := range list(t, c) {
			got, err := c.GetSkill(t.Context(), mcp.GetSkillRequest{Params: mcp.GetSkillParams{URI: skill.URI}})
			mt.Must(t, err)
			mt.Equal(t, "entry", fmt.Sprint(got.Skill), fmt.Sprint(skill))
			files := verify(t, c, skill)
			mt.Equal(t, "files of "+skill.URI, len(files), []int{4, 1, 2}[i])
			for uri, data := range files {
				mt.Equal(t, uri, data, string(shop["skills/"+strings.TrimPrefix(uri, "skill://")].Data))
			}
		}
	}
}

func TestPlainResources(t *testing.T) {
	for _, version := range []string{mt.Legacy, mt.Modern} {
		c := connect(t, version, serving(t, shop))
		mt.Equal(t, "resources", resources(t, c), `skill://billing/refunds/SKILL.md refunds text/markdown About refunds
skill://billing/refunds/chargebacks/SKILL.md chargebacks text/markdown About chargebacks
skill://billing/refunds/forms/SKILL.md SKILL.md text/markdown
skill://billing/refunds/forms/email.md email.md text/markdown
skill://greeting/SKILL.md greeting text/markdown About greeting
skill://greeting/logo.png logo.png image/png`)
		mt.Equal(t, "a file", read(t, c, "skill://billing/refunds/forms/email.md"), "Dear customer")
	}
}

func TestDirectories(t *testing.T) {
	raw := overHTTP(t, serving(t, shop))
	for uri, want := range map[string]string{
		"skill://billing":               "[{skill://billing/refunds inode/directory}]",
		"skill://billing/refunds":       "[{skill://billing/refunds/SKILL.md text/markdown} {skill://billing/refunds/chargebacks inode/directory} {skill://billing/refunds/forms inode/directory}]",
		"skill://billing/refunds/forms": "[{skill://billing/refunds/forms/SKILL.md text/markdown} {skill://billing/refunds/forms/email.md text/markdown}]",
	} {
		var reply struct {
			Result struct {
				Resources []struct{ URI, MIMEType string }
			}
		}
		mt.Must(t, json.Unmarshal([]byte(raw.Post("resources/directory/read", mt.Args{"uri": uri}).Body), &reply))
		mt.Equal(t, uri, fmt.Sprint(reply.Result.Resources), want)
	}
}

func TestBadRequests(t *testing.T) {
	raw := overHTTP(t, serving(t, shop))
	raw.Post("skills/list", nil).Want(t, http.StatusOK, `"ttlMs":0`, `"cacheScope":"private"`, `"resultType":"complete"`)
	for _, bad := range []struct {
		method string
		params mt.Args
		want   string
	}{
		{"skills/list", mt.Args{"cursor": "2"}, "one page"},
		{"skills/get", nil, "is not enabled"},
		{"skills/get", mt.Args{"uri": 7}, "cannot be read"},
		{"skills/get", mt.Args{"uri": "skill://greeting/logo.png"}, "is not the SKILL.md of a skill"},
		{"skills/get", mt.Args{"uri": "skill://billing/refunds/forms/SKILL.md"}, "is not the SKILL.md of a skill"},
		{"resources/directory/read", mt.Args{"uri": "skill://greeting/SKILL.md"}, "is not a directory"},
		{"resources/directory/read", mt.Args{"uri": "skill:/"}, "is not enabled"},
		{"resources/read", mt.Args{"uri": "skill://greeting/.env"}, "is not enabled"},
		{"resources/read", mt.Args{"uri": "skill://greeting/../README.md"}, "is not enabled"},
	} {
		mt.Contains(t, raw.Post(bad.method, bad.params).Body, `"code":-32602`, bad.want)
	}
}

func TestServerWithoutSkills(t *testing.T) {
	text := wiring.CallNoInput(func(context.Context) (string, error) { return "text", nil })
	raw := overHTTP(t, runtime.WithControllers(mt.Controller{Tools: []wiring.Tool{{Name: "resource:a", URI: "skill://a/SKILL.md", Handler: text}}}))
	discovered := raw.Post("server/discover", nil)
	discovered.Want(t, http.StatusOK)
	mt.Equal(t, "advertised", strings.Contains(discovered.Body, "skills"), false)
	for _, method := range []string{"skills/list", "skills/get", "resources/directory/read"} {
		raw.Post(method, mt.Args{"uri": "skill://a/SKILL.md"}).Want(t, http.StatusNotFound, `"code":-32601`)
	}
}

func TestURIClashes(t *testing.T) {
	for _, name := range []runtime.ToolName{"resource:a", "resource:z"} {
		other := new(mt.Scripts).Controller(wiring.Tool{Name: name, URI: "skill://greeting/logo.png"})
		_, err := runtime.NewServer("test", "1", serving(t, shop), runtime.WithControllers(other))
		mt.Contains(t, fmt.Sprint(err), "has the same URI, skill://greeting/logo.png")
	}
}
