package hostconfig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/nitrogen/nitrogen/generator/internal/hostconfig"
	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/internal/pin"
)

func read(t *testing.T, name, text string, others ...string) (_ *hostconfig.Config, dir string, _ error) {
	files := map[string]string{name: text}
	for i := 0; i < len(others); i += 2 {
		files[others[i]] = others[i+1]
	}
	dir = mt.WriteFiles(t, t.TempDir(), files)
	config, err := hostconfig.Read(filepath.Join(dir, name))
	return config, dir, err
}

func TestEachHostsFileIsRead(t *testing.T) {
	const entry = `{"a": {"command": "npx", "args": ["-y", "server@1.2.3", 8080]}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`{"mcpServers": ` + entry + "}\r\n")
	mt.Must(t, err)
	for _, text := range []string{
		`{"mcpServers": ` + entry + `, "preferences": {}}`,
		"\ufeff{ // mine\r\n\"inputs\": [], /* all */ \"servers\": " + entry + ",} // the end",
		`{"editor.tabSize": 2, "mcp": {"servers": ` + entry + `}}`,
		utf16,
	} {
		config, _, err := read(t, "mcp.json", text)
		mt.Must(t, err)
		mt.Equal(t, "the server", config.Servers[0].String(), "npx -y server@1.2.3 8080")
	}
	for text, want := range map[string]string{
		" ": "it is empty", "{}": "no server", "[]": "not an object", "{\n\"a\": hunter2}": "not JSON, even with comments: line 2, column 6",
	} {
		_, _, err := read(t, "mcp.json", text)
		mt.Contains(t, fmt.Sprint(err), want)
	}
}

func TestNoSecretIsCopiedAndEachStillArrives(t *testing.T) {
	for _, entry := range []string{
		`"command": "s", "env": {"ANYTHING": "hunter2"}`,
		`"command": "s", "env": {"TOKEN": "${MISSING:-hunter2}"}`,
		`"command": "s", "envFile": "${workspaceFolder}/.env"`,
		`"command": "s", "args": ["--api-key", "hunter2"]`,
		`"command": "s", "args": ["--password=hunter2"]`,
		`"command": "s", "args": ["postgresql://app:hunter2@db/app"]`,
		`"command": "s", "args": ["Server=db;Pwd=hunter2;"]`,
		`"command": "s", "args": ["--header", "Authorization: Bearer hunter2"]`,
		`"command": "s", "args": ["--config", "{\"apiKey\":\"hunter2\"}"]`,
		`"command": "s", "args": ["-e", "GITHUB_PERSONAL_ACCESS_TOKEN=hunter2"]`,
		`"command": "s", "args": ["-e", "dbpass=hunter2"]`,
		`"command": "env", "args": ["SECRET_KEY_BASE=hunter2", "s"]`,
		`"command": "s", "args": ["--dsn", "root:hunter2@tcp(localhost:3306)/db"]`,
		`"command": "s", "args": ["scott/hunter2@localhost:1521/XE"]`,
		`"command": "s", "args": ["-u", "admin:hunter2"]`,
		`"command": "s", "args": ["-p", "hunter2"]`,
		`"command": "s", "args": ["--api-keys=hunter2"]`,
		`"command": "s", "args": ["ghp_hunter2abcdef"]`,
		`"command": "s", "args": ["a8Kq3hunter2Zx91LmP0"]`,
		`"command": "s", "args": ["hunter2-again"], "env": {"A": "hunter2-again"}`,
		`"command": "s", "args": ["hunter2"]`,
		`"command": "s", "args": ["/K7MDhunter2/bPxRfiCY+EXAMPLE"]`,
		`"command": "s", "args": ["--login=/x7!hunter2"]`,
		`"command": "s", "args": ["-phunter2"]`,
		`"command": "s", "args": ["--login", "hunter2"]`,
		`"command": "s", "args": ["--login=hunter2"]`,
		`"command": "s", "args": ["${DB_PASSWORD:-hunter2}"]`,
		`"command": "npx", "args": ["-y", "server", "admin", "hunter2"]`,
		`"command": "docker", "args": ["run", "-i", "mcp/db", "hunter2"]`,
		`"command": "s", "args": ["https://example.com/hunter2/mcp"]`,
		`"command": "s --token=hunter2"`,
		`"command": "some-server with-the-password hunter2"`,
		`"url": "https://example.com/hunter2/mcp"`,
		`"url": "https://example.com/mcp?k=hunter2"`,
		`"url": "https://hunter2@example.com/mcp"`,
		`"url": "https://example.com/s/9f3hunter2b71c04d/mcp"`,
		`"url": "https://example.com/mcp", "headers": {"X-Own": "hunter2"}`,
		`"url": "https://example.com/mcp", "headers": {"Authorization": "Bearer hunter2"}`,
	} {
		t.Run(entry, func(t *testing.T) {
			config, _, err := read(t, ".mcp.json", `{"mcpServers": {"a": {`+entry+`}}}`, ".env", "export KEY='hunter2'\r\n")
			mt.Must(t, err)
			server := config.Servers[0]
			mt.Must(t, server.Skipped)
			written := (&pin.File{Server: &server.Server}).Encode()
			_, err = pin.Parse(written)
			mt.Must(t, err)
			for _, v := range config.Variables {
				written = append(written, v.Entry...)
			}
			mt.Equal(t, "the pin or the entry has it", strings.Contains(string(written), "hunter2"), false)
			expanded, _, err := server.Expand(config.Lookup)
			mt.Must(t, err)
			mt.Contains(t, pin.Indent(expanded), "hunter2")
		})
	}
}

func TestReferencesStayReferences(t *testing.T) {
	t.Setenv("REGION", "eu")
	t.Setenv("GH_TOKEN", "given")
	config, dir, err := read(t, ".vscode/mcp.json", `{"servers": {
		"a": {"command": "node", "args": ["server.js", "${workspaceFolder}/data", "${env:REGION}", "${LEVEL:-low}", "--token", "${input:gh-token}"], "env": {"KEY": "1a", "PATH": "/opt"}},
		"b": {"command": "docker", "args": ["run", "image@sha256:`+strings.Repeat("a1", 32)+`"], "env": {"KEY": "2b"}},
		"c": {"command": "s", "disabled": true}, "d": {"type": "sse", "url": "https://example.com"}, "e": 5}}`, "server.js", "")
	mt.Must(t, err)
	a, _, err := config.Servers[0].Expand(config.Lookup)
	mt.Must(t, err)
	mt.Equal(t, "a", fmt.Sprint(a.Args, a.Dir, a.Env), fmt.Sprintf("[server.js %s/data eu low --token given]%[1]smap[KEY:1a PATH:/opt]", dir))
	mt.Equal(t, "a's variables", fmt.Sprint(config.Servers[0].Env), "map[KEY:${KEY} PATH:${A_PATH}]")
	mt.Equal(t, "b's variables", fmt.Sprint(config.Servers[1].Env), "map[KEY:${B_KEY}]")
	mt.Contains(t, config.Servers[1].String(), "@sha256:")
	mt.Equal(t, "the entry", config.Variables["GH_TOKEN"].Entry, "${input:gh-token}")
	mt.Contains(t, fmt.Sprint(config.Servers[2].Skipped, config.Servers[3].Skipped, config.Servers[4].Skipped), "disabled", "HTTP+SSE", "not of the form")
}

func TestHarmlessArgumentsStayInThePin(t *testing.T) {
	const line = "s -p 8080:80 -u 1000:1000 -e HOME -p @scope/server@1.2.3 npm:server@1.2.3 owner/repo@main --max-tokens 100 --key-file /etc/key"
	args := strings.ReplaceAll(line[len("s "):], " ", `", "`)
	config, _, err := read(t, "mcp.json", `{"mcpServers": {"a": {"command": "s", "args": ["`+args+`"]}}}`)
	mt.Must(t, err)
	mt.Equal(t, "the command", config.Servers[0].String(), line)
}

func TestNumberAfterAUsersNameIsNotCopied(t *testing.T) {
	config, _, err := read(t, "mcp.json", `{"mcpServers": {"a": {"command": "s", "args": ["--port", "8080", "admin", "4711"]}}}`)
	mt.Must(t, err)
	mt.Equal(t, "the command", config.Servers[0].String(), "s --port 8080 ${A_ARG_3} ${A_ARG_4}")
}

func TestPathThatExistsStaysInThePin(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Q3-Reports")
	mt.Must(t, os.Mkdir(dir, 0o700))
	config, _, err := read(t, "mcp.json", fmt.Sprintf(`{"mcpServers": {"a": {"command": "s", "args": [%q, "-v", %q]}}}`, dir, dir+":/data"))
	mt.Must(t, err)
	mt.Equal(t, "the arguments", fmt.Sprint(config.Servers[0].Args), fmt.Sprintf("[%s -v %[1]s:/data]", dir))
}

func TestServersNameStaysInThePin(t *testing.T) {
	for _, line := range []string{
		"npx -y some-server /data", "uvx mcp-server-git --repository ./repo", "python3 -m some_server --transport stdio",
		"docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server stdio", "/usr/bin/node dist/index.js https://example.com",
		"s --port 4711 --http-port=4712 --timeout 30", "s / /home/nobody/notes https://example.com/api/v1/mcp/",
		"docker run -i --rm -e TOKEN mcp/db", "s ghcr.io/owner/image owner/image:1.2 @scope/server",
	} {
		words := strings.Fields(line)
		config, _, err := read(t, "mcp.json", `{"mcpServers": {"a": {"command": "`+words[0]+`", "args": ["`+strings.Join(words[1:], `", "`)+`"]}}}`)
		mt.Must(t, err)
		mt.Equal(t, "the command", config.Servers[0].String(), line)
	}
}

func TestNoServerGetsAnothersValue(t *testing.T) {
	t.Setenv("API_KEY", "the shell's")
	t.Setenv("API_KEY_2", "typed")
	config, dir, err := read(t, ".cursor/mcp.json", `{"mcpServers": {
		"a": {"command": "s", "env": {"API_KEY": "its own", "LEVEL": "${UNSET:-}"}, "args": ["${MODE:-low}"]},
		"b": {"command": "s", "env": {"API_KEY": "${env:API_KEY}", "LEVEL": "${env:UNSET}"}, "args": ["${MODE:-high}"]},
		"c": {"command": "s", "env": {"API_KEY": "${input:api-key}"}}}}`)
	mt.Must(t, err)
	for i, want := range []string{"map[API_KEY:its own LEVEL:] [low]", "map[API_KEY:the shell's LEVEL:] [high]", "map[API_KEY:typed] []"} {
		server, _, err := config.Servers[i].Expand(config.Lookup)
		mt.Must(t, err)
		mt.Equal(t, config.Servers[i].Name, fmt.Sprint(server.Env, server.Args), want)
		mt.Equal(t, "its folder", server.Dir, dir)
	}
	mt.Equal(t, "the entry", config.Variables["MODE"].Entry, "${MODE:-}")
}

func TestServerThatAProjectHasDisabledIsLeftOut(t *testing.T) {
	project := t.TempDir()
	t.Chdir(project)
	config, _, err := read(t, ".claude.json", fmt.Sprintf(`{"mcpServers": {"off": {"command": "s"}}, "projects": {%q: {"disabledMcpServers": ["off"]}}}`, project))
	mt.Must(t, err)
	mt.Contains(t, fmt.Sprint(config.Servers[0].Skipped), "disabled")
}

func TestPasswordWithTheFormOfAPortOrAPathIsNotCopied(t *testing.T) {
	for entry, password := range map[string]string{
		`"command": "s", "args": ["--login", "4711"]`:                         "4711",
		`"command": "s", "args": ["--login=4711"]`:                            "4711",
		`"command": "s", "args": ["-p", "47110"]`:                             "47110",
		`"command": "s", "args": ["--support-code", "4711"]`:                  "4711",
		`"command": "npx", "args": ["-y", "server", "4711"]`:                  "4711",
		`"command": "s", "args": ["/hunter2"]`:                                "hunter2",
		`"command": "s", "args": ["--login=/hunter2/again"]`:                  "hunter2",
		`"command": "s", "args": ["hunter2/again"]`:                           "hunter2",
		`"command": "docker", "args": ["run", "-i", "mcp/db", "hunter2/x"]`:   "hunter2",
		`"command": "docker", "args": ["run", "--login", "hunter2/x", "a/b"]`: "hunter2",
		`"command": "docker", "args": ["run", "postgres", "hunter2/x"]`:       "hunter2",
		`"command": "s", "args": ["https://example.com/swordfish/mcp"]`:       "swordfish",
		`"url": "https://example.com/mcp/correct-horse-battery"`:              "correct-horse",
	} {
		t.Run(entry, func(t *testing.T) {
			config, _, err := read(t, "mcp.json", `{"mcpServers": {"a": {`+entry+`}}}`)
			mt.Must(t, err)
			server := config.Servers[0]
			mt.Equal(t, "the pin has it", strings.Contains(pin.Indent(server.Server), password), false)
			expanded, _, err := server.Expand(config.Lookup)
			mt.Must(t, err)
			mt.Contains(t, pin.Indent(expanded), password)
		})
	}
}
