package skills_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"testing/synctest"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/skills"
	"github.com/nitrogen/nitrogen/runtime/wiring"
)

type names = []runtime.ToolName

func connectAs(t *testing.T, srv *runtime.Server, version string, caller runtime.Caller) *mt.Client {
	t.Helper()
	caller.Subject = "ann"
	return mt.Pipe(t, func(ctx context.Context, in io.Reader, out io.Writer) error {
		return srv.ServeStream(runtime.ContextWithCaller(ctx, &caller), in, out)
	}, version)
}

func TestSkillComesAndGoesWithItsTool(t *testing.T) {
	for _, version := range []string{mt.Legacy, mt.Modern} {
		synctest.Test(t, func(t *testing.T) {
			tools := new(mt.Scripts).Controller(
				wiring.Tool{Name: "find_order", Enables: names{"@refunds"}},
				wiring.Tool{Name: "refund", Hidden: true, Groups: names{"@refunds"}},
			)
			policy := skills.WithPolicy(skills.Policy{Hidden: true, Groups: names{"refunds"}}, "billing/refunds")
			srv := mt.NewServer(t, serving(t, shop, policy), runtime.WithControllers(tools), runtime.WithSessionPerCaller())
			c := connectAs(t, srv, version, runtime.Caller{})
			want := func(notifications string, files int, listed string) {
				t.Helper()
				synctest.Wait()
				heard := strings.NewReplacer("notifications/", "", "/list_changed", "").Replace(strings.Join(c.Changes(), " "))
				mt.Equal(t, "notifications", heard, notifications)
				mt.Equal(t, "files", strings.Count(resources(t, c), "skill://"), files)
				if version == mt.Modern {
					mt.Equal(t, "skills", paths(t, c), listed)
				}
			}
			want("", 2, "greeting")
			c.Call("find_order", nil)
			want("tools resources", 6, allOfShop)
			mt.Equal(t, "a file", read(t, c, "skill://billing/refunds/forms/email.md"), "Dear customer")
			mt.Must(t, srv.RevokeTools(t.Context(), runtime.Everyone, "resource:skill/billing/refunds"))
			want("resources", 2, "greeting")
		})
	}
}

func TestRolesAndScopes(t *testing.T) {
	srv := mt.NewServer(t, serving(t, shop,
		skills.WithPolicy(skills.Policy{Roles: []string{"staff", "temp"}}),
		skills.WithPolicy(skills.Policy{Roles: []string{"cashier"}, Scopes: []string{"read", "pay"}}, "billing"),
	))
	for _, test := range []struct{ roles, scopes, want string }{
		{"", "read pay", ""},
		{"cashier", "read pay", ""},
		{"temp", "read pay", "greeting"},
		{"staff cashier", "read", "greeting"},
		{"staff cashier", "read pay", allOfShop},
	} {
		c := connectAs(t, srv, mt.Modern, runtime.Caller{Roles: strings.Fields(test.roles), Scopes: strings.Fields(test.scopes)})
		mt.Equal(t, fmt.Sprint(test), paths(t, c), test.want)
	}
}

// A server that hides a skill is compared, byte for byte, with one that lacks it.
func TestHiddenSkillAnswersAsAMissingOne(t *testing.T) {
	without := maps.Clone(shop)
	for name := range without {
		if strings.Contains(name, "billing") {
			delete(without, name)
		}
	}
	for _, policy := range []skills.Policy{{Hidden: true}, {Roles: []string{"cashier"}}, {Scopes: []string{"pay"}}} {
		for _, version := range []string{mt.Legacy, mt.Modern} {
			open := func(option runtime.Option) mt.Raw {
				raw := overHTTP(t, option, runtime.WithSessionHeader("Session")).With("Session", "one")
				raw.Version = version
				if version == mt.Legacy {
					return raw.Initialize()
				}
				return raw
			}
			hiding, lacking := open(serving(t, shop, skills.WithPolicy(policy, "billing"))), open(serving(t, without))
			same := func(method string, params mt.Args, part string) {
				t.Helper()
				got, want := hiding.Post(method, params), lacking.Post(method, params)
				mt.Equal(t, fmt.Sprint(method, params), fmt.Sprint(got.Status, got.Body), fmt.Sprint(want.Status, want.Body))
				mt.Contains(t, got.Body, part)
			}
			same("skills/list", nil, "")
			same("resources/list", nil, "greeting")
			same("resources/templates/list", nil, "[]")
			for _, path := range []string{"", "/refunds", "/refunds/SKILL.md", "/refunds/forms", "/refunds/forms/email.md", "/refunds/chargebacks/SKILL.md", "/refunds/%53KILL.md"} {
				uri := "skill://billing" + path
				for _, method := range []string{"skills/get", "resources/directory/read", "resources/read", "resources/subscribe"} {
					same(method, mt.Args{"uri": uri}, `"error"`)
				}
				same("completion/complete", mt.Args{"ref": mt.Args{"type": "ref/resource", "uri": uri}, "argument": mt.Args{"name": "uri", "value": ""}}, `"error"`)
			}
		}
	}
}

func TestAudit(t *testing.T) {
	events := make(chan string, 1)
	hook := runtime.WithAudit(func(_ context.Context, e runtime.AuditEvent) {
		events <- fmt.Sprint(e.Kind, ", ", e.Tool, ", ", e.Reason)
	})
	raw := overHTTP(t, hook, serving(t, shop, skills.WithPolicy(skills.Policy{Roles: []string{"cashier"}}, "billing")))
	const refused = "refusal, resource:skill/billing/refunds, role missing"
	for _, test := range [][3]string{
		{"skills/get", "billing/refunds/SKILL.md", refused},
		{"resources/read", "billing/refunds/forms/email.md", refused},
		{"resources/directory/read", "billing/refunds", refused},
		{"skills/get", "absent/SKILL.md", "refusal, resource:, no such tool"},
		{"skills/get", "greeting/logo.png", "refusal, resource:skill/greeting, invalid arguments"},
		{"resources/read", "greeting/logo.png", "call, resource:skill/greeting, ok"},
	} {
		raw.Post(test[0], mt.Args{"uri": "skill://" + test[1]})
		mt.Equal(t, test[0]+" "+test[1], mt.Receive(t, events, "an event"), test[2])
	}
}

func TestHiddenSkillNeedsASession(t *testing.T) {
	raw := overHTTP(t, serving(t, shop, skills.WithPolicy(skills.Policy{Hidden: true}, "billing")))
	mt.Contains(t, raw.Post("skills/list", nil).Body, "Send initialize")
}

func TestGroupOfSkillsAlone(t *testing.T) {
	tools := runtime.WithControllers(new(mt.Scripts).Controller(wiring.Tool{Name: "sign_up", Enables: names{"@onboarding"}}))
	_, err := runtime.NewServer("test", "1", tools, serving(t, shop))
	mt.Contains(t, fmt.Sprint(err), `no tool or group "@onboarding"`)

	policy := skills.WithPolicy(skills.Policy{Hidden: true, Groups: names{"@onboarding"}})
	c := connectAs(t, mt.NewServer(t, tools, serving(t, shop, policy), runtime.WithSessionPerCaller()), mt.Modern, runtime.Caller{})
	mt.Equal(t, "before", paths(t, c), "")
	c.Call("sign_up", nil)
	mt.Equal(t, "after", paths(t, c), allOfShop)
}

func TestBadPolicies(t *testing.T) {
	_, err := skills.New(shop,
		skills.WithPolicy(skills.Policy{Hidden: true}, "refunds", "bill", "billing/refunds/chargebacks"),
		skills.WithPolicy(skills.Policy{Groups: names{"two words"}}))
	mt.Contains(t, fmt.Sprint(err), `there is no skill at "refunds"; the folder has billing/refunds, greeting`, `no skill at "bill"`,
		`"billing/refunds/chargebacks" is part of the skill "billing/refunds"`, `illegal group name "two words"`)
}
