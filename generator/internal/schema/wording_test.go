package schema

import (
	"testing"

	mt "github.com/nitrogen/nitrogen/internal/mcptest"
)

func TestAFieldsCommentSpeaksTheWiresNames(t *testing.T) {
	names := wireNames{
		"Amount": "amount_cents", "From": "from_date", "To": "to_date", "Sort": "order", "AccountID": "account_id",
		"Active": "active", "GitHub": "github", "ID": "id", "Größe": "groesse",
	}
	for _, c := range []struct{ field, comment, want string }{
		{"Amount", "Amount is in cents.", "In cents."},
		{"Amount", "Amount holds the sum\nto pay.", "The sum\nto pay."},
		{"Amount", "Amount must be positive.", "amount_cents must be positive."},
		{"Amount", "Amount defaults to 5.", "amount_cents defaults to 5."},
		{"Amount", "Amount, if set, is paid.", "amount_cents, if set, is paid."},
		{"Amount", "Amount.", ""},
		{"Größe", "Größe is the size.", "The size."},
		{"Sort", "Sort is asc or desc.", "order is asc or desc."},
		{"To", "From and To are dates.", "from_date and to_date are dates."},
		{"AccountID", "AccountID of the payer.", "account_id of the payer."},
		{"Amount", "Amount is what AccountID pays after [From].", "What account_id pays after from_date."},

		// These words may be English, a value or another package's name.
		{"Amount", "Amounts are rounded.", "Amounts are rounded."},
		{"Sort", "Sort by name.", "Sort by name."},
		{"Sort", "Sort as the user likes.", "Sort as the user likes."},
		{"To", "To whom it goes.", "To whom it goes."},
		{"Sort", "Puts Active first, by GitHub ID.", "Puts Active first, by GitHub ID."},
		{"Sort", `Such as "AccountID" or bank.AccountID.`, `Such as "AccountID" or bank.AccountID.`},
		{"Sort", "", ""},
	} {
		mt.Equal(t, c.comment, names.reword(c.comment, c.field), c.want)
	}
}

func TestATypesCommentIsKeptWhereItSaysMore(t *testing.T) {
	for _, c := range []struct{ name, comment, atRoot, inside string }{
		{"LoginInput", "LoginInput holds a customer's credentials.", "", "A customer's credentials."},
		{"LoginInput", "LoginInput holds credentials. Give a PIN or a code.", "Give a PIN or a code.", "Holds credentials. Give a PIN or a code."},
		{"Lookup", "Lookup holds either an id or a name.", "Holds either an id or a name.", "Holds either an id or a name."},
		{"Span", "A Span must end after it starts.", "Must end after it starts.", "Must end after it starts."},
		{"Price", "Price is in cents.", "In cents.", "In cents."},
		{"Sort", "Sort is asc or desc.", "It is asc or desc.", "It is asc or desc."},
		{"Tag", "Tag is a word, e.g. urgent. Case matters.", "Case matters.", "A word, e.g. urgent. Case matters."},
		{"LineItem", "LineItem represents a single line item.", "", ""},
		{"Order", "Orders ship on Mondays.", "Orders ship on Mondays.", "Orders ship on Mondays."},
		{"Order", "Order", "", ""},
	} {
		mt.Equal(t, "at the root: "+c.comment, rewordType(c.comment, c.name, true), c.atRoot)
		mt.Equal(t, "inside: "+c.comment, rewordType(c.comment, c.name, false), c.inside)
	}
}
