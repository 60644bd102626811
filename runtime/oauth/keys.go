package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"golang.org/x/time/rate"

	"github.com/nitrogen/nitrogen/runtime"
)

const (
	// keysMaxAge is how long a key that the issuer has withdrawn may still be trusted.
	keysMaxAge = 10 * time.Minute
	// fetchInterval paces the fetches that tokens with unknown keys cause.
	fetchInterval = time.Second
)

// keySet caches an issuer's keys. go-oidc's would trust a key until it met an
// unknown one, fetch for every forged token, and forget which tenant a key is for.
type keySet struct {
	url     string
	client  *http.Client
	limiter *rate.Limiter

	mu      sync.Mutex
	keys    []key
	expires time.Time
	// running is the fetch under way, which all who need one share. It may be nil.
	running *fetch
}

type key struct {
	public jose.JSONWebKey
	// issuer is the issuer or template that Entra limits the key to. It may be empty.
	issuer string
}

// fetch has its keys or its error once done is closed.
type fetch struct {
	done chan struct{}
	keys []key
	err  error
}

func newKeySet(url string, client *http.Client) *keySet {
	return &keySet{url: url, client: client, limiter: rate.NewLimiter(rate.Every(fetchInterval), 2)}
}

// verify returns nil if one of the keys signed the token. tenant is the one that
// the token's issuer implies, if any.
func (s *keySet) verify(ctx context.Context, t *token, tenant string) error {
	if t.signedByOneOf(s.cached(), tenant) {
		return nil
	}
	f := s.refresh()
	select {
	case <-f.done:
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", runtime.ErrCannotVerify, ctx.Err())
	}
	if f.err != nil {
		return fmt.Errorf("%w: fetching the keys: %w", runtime.ErrCannotVerify, f.err)
	}
	if !t.signedByOneOf(f.keys, tenant) {
		return errNotSigned
	}
	return nil
}

func (s *keySet) cached() []key {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !time.Now().Before(s.expires) {
		return nil
	}
	return s.keys
}

// refresh returns the running fetch, and starts one if there is none.
func (s *keySet) refresh() *fetch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = &fetch{done: make(chan struct{})}
		go s.run(s.running)
	}
	return s.running
}

func (s *keySet) run(f *fetch) {
	defer close(f.done)
	f.keys, f.err = s.download()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = nil
	if f.err == nil {
		s.keys = f.keys
		s.expires = time.Now().Add(keysMaxAge)
	}
}

// download waits for its turn rather than give up, so a new key works at once.
func (s *keySet) download() ([]key, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	if err := s.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	var document struct{ Keys []json.RawMessage }
	if err := getJSON(ctx, s.client, s.url, &document); err != nil {
		return nil, err
	}
	var keys []key
	var unreadable error
	for _, data := range document.Keys {
		k, err := parseKey(data)
		if err != nil {
			// RFC 7517 has such a key ignored, so that it does not spoil the others.
			unreadable = err
			continue
		}
		keys = append(keys, k)
	}
	if len(keys) == 0 && unreadable != nil {
		return nil, unreadable
	}
	return keys, nil
}

func parseKey(data []byte) (key, error) {
	var public jose.JSONWebKey
	var limit struct{ Issuer string }
	err := errors.Join(json.Unmarshal(data, &public), json.Unmarshal(data, &limit))
	return key{public: public, issuer: limit.Issuer}, err
}
