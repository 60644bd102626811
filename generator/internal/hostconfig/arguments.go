package hostconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nitrogen/nitrogen/internal/pin"
	"github.com/nitrogen/nitrogen/internal/sensitive"
)

// A command's arguments. A password can look like any word, so a pin gets only those that are known for what they are.
// Each other one costs a variable.

var (
	// assignment matches an argument that sets a variable, as for docker and env.
	assignment = regexp.MustCompile(`(?s)^(-e|--env=)?([A-Za-z_]\w*)=(.+)$`)
	// secretFlag matches a flag with a word such as key anywhere in its name.
	secretFlag = regexp.MustCompile(`(?i)^-.*(key|token|secret|passw)`)
	// portOrPath matches what such a flag, or -p, takes when it takes no secret: a number, ports, a path or a package.
	portOrPath = regexp.MustCompile(`^[\d.:]+$|^[@./~]|^[A-Za-z]:\\|^[\w./-]+@(\d[\d.]*|latest)$`)
)

var (
	// flagName matches a flag with no value. After -p, some programs take a password with no space.
	flagName = regexp.MustCompile(`^(--[A-Za-z0-9-]*|-[A-Za-z]|-[a-oq-z][a-z-]*)$`)
	// place matches an address, a pair of ports, a path, a script, or a package or an image with a scope, a registry or a version.
	place = regexp.MustCompile(`^\d{1,5}([.:]\d{1,5})+$|^(/|\.\.?(/|\\|$)|~(/|$)|[A-Za-z]:[/\\])` +
		`|^[\w./-]+\.(js|mjs|cjs|ts|py|rb|sh|jar|dll|exe|json|yaml|yml|toml|db)$` +
		`|^(npm:|jsr:)?@?[a-z0-9._-]+(/[a-z0-9._-]+)*(@\d+\.[\d.]+|@latest|@sha256:[0-9a-f]{64})$` +
		`|^@?[a-z0-9._-]+(/[a-z0-9._-]+)+[:@][a-z0-9.-]+$|^(@[a-z0-9._-]+|[a-z0-9.-]+\.(io|com|dev|org))(/[a-z0-9._-]+)+$`)
	// image matches an image with no registry and no version. Only its place in the command tells it from a password.
	image = regexp.MustCompile(`^[a-z0-9._-]+(/[a-z0-9._-]+)+$`)
	// plainURL matches a URL, or what its references leave of one, with nothing but usual words and a version after its host.
	plainURL = regexp.MustCompile(`^([a-z][a-z0-9+]*://)?[\w.:\[\]-]*(/(api|mcp|sse|http|stream|v\d+)?)*$`)
	number   = regexp.MustCompile(`^\d{1,5}$`)
	// numberFlag matches a flag whose name says that it takes a port or an amount.
	numberFlag = regexp.MustCompile(`^--(\w+-)*(port|timeout|max|limit)(-\w+)*$`)
	// absolutePath matches an argument, or a flag's value, that begins with a slash.
	absolutePath = regexp.MustCompile(`(?s)^(?:-[\w-]+=)?(/.+)$`)
	// usualPath matches a path in lower case, in a folder that most machines or containers have.
	usualPath = regexp.MustCompile(`^/(app|data|etc|home|mnt|opt|projects|srv|tmp|usr|var|workspace)([/:][a-z0-9/._:-]*)?$`)
	// launchers take the name of the server as their first argument that is not one of launchWords.
	launchers   = strings.Fields("npx bunx pnpx pnpm yarn npm uvx uv pipx python python3 node deno bun docker podman")
	launchWords = strings.Fields("run exec dlx tool x -y --yes -m -i --rm --init")
	dockerFlags = strings.Fields("-e --env -v --volume --mount -p --network --name")
	commonWords = strings.Fields("run serve server start stdio http mcp true false")
	usualPorts  = strings.Fields("80 443 3000 8000 8080")
)

// isKnown reports whether the last word of a command line is a flag, a place, the name of the server or a common word.
func isKnown(line []string) bool {
	launcher, between, arg := line[0], line[1:len(line)-1], line[len(line)-1]
	previous := line[len(line)-2]
	if name, value, found := strings.Cut(arg, "="); found && flagName.MatchString(name) {
		previous, arg = name, value
	}
	launcher = strings.TrimSuffix(filepath.Base(launcher), filepath.Ext(launcher))
	isServer := slices.Contains(launchers, launcher) && !slices.ContainsFunc(between, func(word string) bool { return !slices.Contains(launchWords, word) })
	isVariable := (previous == "-e" || previous == "--env") && identifier.MatchString(arg) && arg == strings.ToUpper(arg)
	isPlace := place.MatchString(arg) || strings.Contains(arg, "://") && plainURL.MatchString(arg)
	if number.MatchString(arg) {
		// After what may be a user's name, even a usual port may be a PIN.
		followsKnown := len(between) == 0 || isKnown(line[:len(line)-1])
		return numberFlag.MatchString(previous) || slices.Contains(usualPorts, arg) && followsKnown
	}
	isImage := (launcher == "docker" || launcher == "podman") && image.MatchString(arg) && imageComesNext(between)
	return arg == "" || isServer || isImage || isVariable || isPlace || flagName.MatchString(arg) || slices.Contains(commonWords, arg)
}

// imageComesNext reports whether the arguments of docker so far are only known words, and known flags with their values.
func imageComesNext(args []string) bool {
	switch {
	case len(args) == 0:
		return true
	case slices.Contains(launchWords, args[0]):
		return imageComesNext(args[1:])
	}
	return len(args) >= 2 && slices.Contains(dockerFlags, args[0]) && imageComesNext(args[2:])
}

// passesForPath reports whether an argument may be a password that happens to begin with a slash.
func passesForPath(arg string) bool {
	match := absolutePath.FindStringSubmatch(arg)
	if match == nil || reference.MatchString(arg) || usualPath.MatchString(match[1]) {
		return false
	}
	path, _, _ := strings.Cut(match[1], ":") // a volume names two
	_, err := os.Stat(path)
	return err != nil || path == "/"
}

// withoutSettings returns an argument with the defaults of only those references whose names suggest a credential.
func withoutSettings(arg string) string {
	return reference.ReplaceAllStringFunc(arg, func(found string) string {
		if sensitive.Setting(reference.FindStringSubmatch(found)[1]) {
			return defaultIn(found)
		}
		return ""
	})
}

// carryArgument carries an argument of a server's command. line has the command, and the arguments before it.
func (c *Config) carryArgument(line []string, arg, server string) string {
	earlier, n := line[1:], len(line)
	flag := ""
	if len(earlier) > 0 {
		flag = earlier[len(earlier)-1]
	}
	variable, where := fmt.Sprint(server, "_arg_", n), fmt.Sprintf("argument %d of %s", n, server)
	if match := assignment.FindStringSubmatch(arg); match != nil {
		prefix, name, value := match[1], match[2], match[3]
		if flag == "-e" || flag == "--env" || prefix != "" || name == strings.ToUpper(name) {
			return prefix + name + "=" + c.carry(value, variable, "the value of "+name+" in "+where, pin.IsOnlyScheme)
		}
	}
	return c.carry(arg, variable, where, func(literal string) bool {
		seemsSecret := pin.IsSecretArgument(earlier, literal) || c.repeatsSecret(literal) || maySignIn(flag, literal) || passesForPath(arg)
		return !seemsSecret && isKnown(append(slices.Clip(line), withoutSettings(arg)))
	})
}

// maySignIn reports whether an argument that follows a flag may be a password.
func maySignIn(flag, arg string) bool {
	if name, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(name, "-") {
		flag, arg = name, value
	}
	switch {
	case arg == "" || strings.HasPrefix(arg, "--") || strings.Contains(flag, "="):
		return false
	case flag == "-u" || flag == "--user":
		return strings.Contains(arg, ":") && !portOrPath.MatchString(arg)
	}
	return (flag == "-p" || secretFlag.MatchString(flag)) && !portOrPath.MatchString(arg)
}
