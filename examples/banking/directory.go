package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/pquerna/otp/totp"
)

const (
	maxWrongCodes = 5
	lockTime      = 15 * time.Minute
)

var (
	errWrongCode = errors.New("wrong username or code")
	errLocked    = errors.New("too many wrong codes: the user is locked for 15 minutes, and this session can no longer log in")
)

// User is someone who can log in.
type User struct {
	Name, Role string
	// secret seeds the user's authenticator app. These are public, for the demo.
	secret   string
	passport string
}

var users = map[string]User{
	"demo":  {"demo", "customer", "NITROGENDEMOUSERNITROGENDEMOUSER", "P1234567"},
	"demo2": {"demo2", "customer", "NITROGENUSERTWO2NITROGENUSERTWO2", "P7654321"},
	"admin": {"admin", roleAdmin, "NITROGENADMINKEYNITROGENADMINKEY", "P1111111"},
}

func currentCode(username string, now time.Time) (string, error) {
	user, ok := users[username]
	if !ok {
		return "", fmt.Errorf("there is no user %q", username)
	}
	return totp.GenerateCode(user.secret, now)
}

// Strikes counts a username's recent wrong codes.
type Strikes struct {
	Count int
	Last  time.Time
}

// Directory checks credentials. It counts wrong codes per user, because a count
// kept in the session would start again with each new session.
type Directory struct{ db Database }

// Verify returns the user whose current code is given. Unlike a real bank's it
// accepts a code more than once, so that the demo can open sessions in a row.
func (d *Directory) Verify(ctx context.Context, username, code string) (User, error) {
	user, known := users[username]
	right := known && totp.Validate(code, user.secret)
	var verdict error
	err := d.db.Update(ctx, func(b *Books) error {
		maps.DeleteFunc(b.Strikes, func(_ string, s Strikes) bool { return time.Since(s.Last) > lockTime })
		// Unknown names are counted too, so the answers do not show who is a customer.
		switch count := b.Strikes[username].Count; {
		case count >= maxWrongCodes:
			verdict = errLocked
		case right:
			delete(b.Strikes, username)
			verdict = nil
		default:
			b.Strikes[username] = Strikes{count + 1, time.Now()}
			if verdict = errWrongCode; count+1 == maxWrongCodes {
				verdict = errLocked
			}
		}
		return nil
	})
	if err := cmp.Or(err, verdict); err != nil {
		return User{}, err
	}
	return user, nil
}
