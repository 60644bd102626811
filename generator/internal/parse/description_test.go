package parse

import (
	"go/ast"
	goparser "go/parser"
	"go/token"
	"strings"
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

// neighbours are the other declarations that a comment may name.
const neighbours = `package p
type ListCards struct{}
//mcp:tool name=accounts
func (Bank) ListAccounts()
//mcp:tool
func (Bank) Login()
//mcp:tool
func (Bank) ListCards()
//mcp:tool name=a
func (Bank) GetOne()
//mcp:tool name=b
func (Desk) GetOne()
`

func TestDescriptions(t *testing.T) {
	const same = ""
	for _, c := range []struct{ method, comment, want string }{
		{"ViewBalances", "ViewBalances lists the customer's accounts.", "Lists the customer's accounts."},
		{"ViewBalances", "ViewBalances\nlists them.", "Lists them."},
		{"ViewBalances", "ViewBalances is for customers.", "view_balances is for customers."},
		{"ViewBalances", "ViewBalances always works.", "view_balances always works."},
		{"ViewBalances", "ViewBalances, if asked, works.", "view_balances, if asked, works."},
		{"Refund", "Refund pays money back.", "Pays money back."},
		{"Search", "Search returns the best pages.", "Returns the best pages."},
		{"Deploy", "Deploy ships a build.", "Ships a build."},
		{"Guide", "Guide is the manual.", "guide is the manual."},

		{"Search", "Search the web for pages.", same},
		{"Refund", "Refund, if the order is recent.", same},
		{"List", "List users by name.", same},
		{"List", "List returns for an order.", same},
		{"Search", "Search records the customer can see.", same},
		{"Send", "Send customers a message.", same},
		{"Refund", "Refunds a payment.", same},

		{"Pay", "Call ListAccounts first (or [Bank.Login]); see ListAccounts's result.", "Call accounts first (or login); see accounts's result."},
		{"Pay", "Needs:\n  - ListAccounts, Desk.GetOne", "Needs:\n  - accounts, b"},
		{"Pay", "Login, ListCards and GetOne may mean something else.", same},
		{"Pay", "Wraps api.ListAccounts, ListAccounts(), /v1/ListAccounts, `ListAccounts` and \"the ListAccounts page\".", same},
		{"Pay", "As in:\n\n\top = ListAccounts", same},
	} {
		source := neighbours + "// " + strings.ReplaceAll(c.comment, "\n", "\n// ") + "\n//mcp:tool\nfunc (Last) " + c.method + "()"
		fset := token.NewFileSet()
		file, err := goparser.ParseFile(fset, "p.go", source, goparser.ParseComments)
		mt.Must(t, err)
		controllers := Declarations(fset, []*ast.File{file}).Controllers
		if c.want == same {
			c.want = c.comment
		}
		mt.Equal(t, c.comment, controllers[len(controllers)-1].Tools[0].Description, c.want)
	}
}
