package conformance

import (
	"embed"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/skills"
)

//go:embed all:skills
var skillFolder embed.FS

// NewSkillsServer returns the server for the scenarios of the skills extension.
func NewSkillsServer(options ...runtime.Option) (*runtime.Server, error) {
	controller, err := skills.New(skillFolder)
	if err != nil {
		return nil, err
	}
	return runtime.NewServer("skills", "1.0.0", append(options, runtime.WithControllers(controller))...)
}
