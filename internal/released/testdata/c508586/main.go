// This program uses every kind of directive, and stores every kind of record.
package main

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/apikey"
	"github.com/nitrogen/nitrogen/runtime/redisstore"
)

//mcp:workflow loan states=new,applied,rejected
type Bank struct{ server *runtime.Server }

var user = runtime.NewValue[string]("user")

// Enter begins a session.
//
//mcp:tool gate
func (*Bank) Enter(context.Context) error { return nil }

type LoginInput struct {
	// Name is who signs in.
	Name string `json:"name" jsonschema:"minLength=2"`
}

// Login signs a customer in.
//
//mcp:tool title="Log in" enables=@account disables=login
func (*Bank) Login(ctx *runtime.ExecutionContext, in LoginInput) error {
	user.Set(ctx, in.Name)
	ctx.GrantRoles("customer")
	return nil
}

type Profile struct {
	Name string `json:"name"`
}

// Whoami names the customer.
//
//mcp:tool hidden groups=account readonly roles=customer when=isOpen
//mcp:assert after=login
func (*Bank) Whoami(ctx *runtime.ExecutionContext) (Profile, error) {
	name, _ := user.Get(ctx)
	return Profile{name}, nil
}

func (*Bank) isOpen(context.Context) (bool, error) { return true, nil }

// Apply starts a loan.
//
//mcp:tool hidden groups=account from=new to=applied onerror=rejected timeout=1m
func (*Bank) Apply(context.Context) error { return nil }

//mcp:question
type Consent struct {
	Agreed bool `json:"agreed"`
}

// Sign asks for consent to the loan.
//
//mcp:tool hidden groups=account from=applied destructive exclusive
func (*Bank) Sign(ctx *runtime.ExecutionContext) (string, error) {
	answer, err := runtime.Ask[Consent](ctx, "Sign?")
	if err == nil && !answer.Agreed {
		err = errors.New("not agreed")
	}
	return "signed", err
}

// Bonus can be had once in a hundred years.
//
//mcp:tool rate=1/876000h scopes=bonus
func (*Bank) Bonus(context.Context) ([]int, error) { return []int{1, 2}, nil }

// Restrict revokes tools for the session, for its caller and for everyone.
//
//mcp:tool scopes=bonus
func (b *Bank) Restrict(ctx *runtime.ExecutionContext) error {
	ctx.RevokeTools(ToolLogin)
	ctx.RevokeForCaller(ToolNews)
	ctx.Lockdown(ToolBonus, ToolLogin, ToolNews, ToolWeather)
	return b.server.RevokeTools(ctx, runtime.Everyone, ToolWeather)
}

//mcp:tool
func (*Bank) News(context.Context) (string, error) { return "none", nil }

//mcp:tool
func (*Bank) Weather(context.Context) (string, error) { return "fair", nil }

// Letter drafts a letter.
//
//mcp:prompt hidden groups=account complete=topics
func (*Bank) Letter(_ context.Context, in struct {
	Topic string `json:"topic"`
}) (string, error) {
	return "Write about " + in.Topic, nil
}

func (*Bank) topics(context.Context, runtime.Completion) ([]string, error) {
	return []string{"loans"}, nil
}

// Statement is a month's statement.
//
//mcp:resource uri=bank://statements/{month} mime=text/plain hidden groups=account
func (*Bank) Statement(_ context.Context, in struct {
	Month string `json:"month"`
}) (string, error) {
	return "statement for " + in.Month, nil
}

func main() {
	ctx := context.Background()
	store, errStore := redisstore.Open(ctx, os.Args[1])
	keys, errKeys := apikey.New(map[string]runtime.Caller{
		"the-key-of-the-service": {Identity: runtime.Identity{Subject: "service"}, Scopes: []string{"bonus"}},
	})
	if err := errors.Join(errStore, errKeys); err != nil {
		log.Fatal(err)
	}
	bank := new(Bank)
	server, err := runtime.NewServer("bank", "1", runtime.WithControllers(bank), runtime.WithStore(store),
		runtime.WithSessionHeader("X-Session-Id"), runtime.WithAuthenticator(keys), runtime.WithGuests())
	if err != nil {
		log.Fatal(err)
	}
	bank.server = server
	log.Fatal(server.ListenAndServe(ctx, "127.0.0.1:0"))
}
