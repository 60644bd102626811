package briefing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

const (
	defaultPriority = 5
	maxPriority     = 10
	maxFileBytes    = 1 << 20
	// maxSummary is how many characters of a summary the index shows.
	maxSummary = 160
)

type prompt struct {
	name, summary, body string
	tags                []string
	priority            int
	// words holds what each keyword scores.
	words map[string]int
}

func (p *prompt) text() string { return "# Prompt: " + p.name + "\n\n" + p.body }

func (p *prompt) indexLine() string {
	line := fmt.Sprintf("- %s: %.*s", p.name, maxSummary, p.summary)
	if len(p.tags) > 0 {
		line += " [" + strings.Join(p.tags, ", ") + "]"
	}
	return line
}

var extension = regexp.MustCompile(`(?i)\.(md|markdown)$`)

func trimExtension(name string) string { return extension.ReplaceAllString(name, "") }

func readPrompts(fsys fs.FS) (prompts []*prompt, errs error) {
	var files []string
	err := fs.WalkDir(fsys, ".", func(file string, entry fs.DirEntry, err error) error {
		switch hidden := file != "." && strings.HasPrefix(path.Base(file), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && extension.MatchString(file):
			files = append(files, file)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("the folder of prompts cannot be read: %w", err)
	} else if len(files) == 0 {
		return nil, errors.New("the folder of prompts has no .md files")
	}
	// An embed.FS keeps the folder's own name in every path.
	root := path.Dir(files[0]) + "/"
	for root != "./" && slices.ContainsFunc(files, func(file string) bool { return !strings.HasPrefix(file, root) }) {
		root = path.Dir(strings.TrimSuffix(root, "/")) + "/"
	}
	first := map[string]string{}
	for _, file := range files {
		name := norm.NFC.String(trimExtension(strings.TrimPrefix(file, root)))
		p, err := readPrompt(fsys, file, name)
		if other, taken := first[name]; taken {
			err = fmt.Errorf("%s has the same name; rename one", other)
		}
		if first[name] = file; err != nil {
			errs = errors.Join(errs, fmt.Errorf("%s: %w", file, err))
			continue
		}
		prompts = append(prompts, p)
	}
	slices.SortFunc(prompts, func(a, b *prompt) int { return cmp.Compare(a.name, b.name) })
	return prompts, errs
}

var (
	opening     = regexp.MustCompile(`^\s*---[ \t]*\n`)
	frontMatter = regexp.MustCompile(`(?s)^(\s*---[ \t]*\n(?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\n|$)`)
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

func readPrompt(fsys fs.FS, file, name string) (*prompt, error) {
	if info, err := fs.Stat(fsys, file); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d bytes", maxFileBytes)
	}
	data, err := fs.ReadFile(fsys, file)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	text := lineEnds.Replace(norm.NFC.String(string(data)))
	p := &prompt{name: name, priority: defaultPriority, words: map[string]int{}}
	if found := frontMatter.FindStringSubmatch(text); found != nil {
		if err := p.readFrontMatter(found[1]); err != nil {
			return nil, fmt.Errorf("front matter: %w", err)
		}
		text = text[len(found[0]):]
	} else if opening.MatchString(text) {
		return nil, errors.New("the front matter has no closing ---")
	}
	if p.body = strings.TrimSpace(text); p.body == "" {
		return nil, errors.New("it has no text")
	}
	firstLine, _, _ := strings.Cut(p.body, "\n")
	p.summary = strings.Join(strings.Fields(cmp.Or(p.summary, strings.TrimLeft(firstLine, "# "))), " ")
	for score, texts := range [...][]string{inSummary: {p.summary}, inName: {p.name}, inTags: p.tags} {
		for _, word := range keywords(texts...) {
			p.words[word] = score
		}
	}
	return p, nil
}

func (p *prompt) readFrontMatter(text string) error {
	var fields map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		return err
	}
	seen := map[string]bool{}
	for spelt, node := range fields {
		key := strings.ToLower(spelt)
		if seen[key] {
			return fmt.Errorf("%s is given twice", key)
		}
		if seen[key] = true; node.Tag == "!!null" {
			continue
		}
		if err := p.set(key, &node); err != nil {
			return fmt.Errorf("line %d: %w", node.Line, err)
		}
	}
	return nil
}

func (p *prompt) set(key string, node *yaml.Node) (err error) {
	switch key {
	case "summary":
		if node.Decode(&p.summary) != nil {
			return errors.New("summary must be text; put it in quotes")
		}
	case "priority":
		if p.priority, err = strconv.Atoi(strings.TrimSpace(node.Value)); err != nil || p.priority < 1 || p.priority > maxPriority {
			return fmt.Errorf("priority must be a whole number from 1 to %d, not %q", maxPriority, node.Value)
		}
	case "tags":
		tags := []string{node.Value}
		if node.Kind != yaml.ScalarNode && node.Decode(&tags) != nil {
			return errors.New("tags must be a list, or words between commas")
		}
		for tag := range strings.SplitSeq(strings.Join(tags, ","), ",") {
			if tag = strings.Join(strings.Fields(strings.ToLower(tag)), " "); tag != "" && !slices.Contains(p.tags, tag) {
				p.tags = append(p.tags, tag)
			}
		}
	default:
		// Other tools have keys of their own here, but a slip must not lose a rule.
		for _, known := range []string{"summary", "priority", "tags"} {
			if oneSlip(key, known) {
				return fmt.Errorf("unknown key %q; did you mean %q?", key, known)
			}
		}
	}
	return nil
}

// oneSlip reports whether a and b differ by one letter, or two that are swapped.
func oneSlip(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && b == string([]byte{a[1], a[0]})
}
