package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Database stands in for a real one by keeping the books as one JSON document.
type Database interface {
	Read(ctx context.Context) (*Books, error)
	// Update runs change as a transaction. It may run it more than once.
	Update(ctx context.Context, change func(*Books) error) error
}

// updateTransfer is a transaction that gives a transfer.
func updateTransfer(ctx context.Context, db Database, change func(*Books) (Transfer, error)) (t Transfer, _ error) {
	err := db.Update(ctx, func(b *Books) (err error) {
		t, err = change(b)
		return err
	})
	if err != nil {
		return Transfer{}, err
	}
	return t, nil
}

func decodeBooks(document []byte) (*Books, error) {
	if len(document) == 0 {
		return openingBooks(), nil
	}
	books := new(Books)
	return books, json.Unmarshal(document, books)
}

func changeBooks(document []byte, change func(*Books) error) ([]byte, error) {
	books, err := decodeBooks(document)
	if err != nil {
		return nil, err
	}
	if err := change(books); err != nil {
		return nil, err
	}
	return json.Marshal(books)
}

type memoryDatabase struct {
	mu       sync.Mutex
	document []byte
}

func (m *memoryDatabase) Read(context.Context) (*Books, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return decodeBooks(m.document)
}

func (m *memoryDatabase) Update(_ context.Context, change func(*Books) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	document, err := changeBooks(m.document, change)
	if err == nil {
		m.document = document
	}
	return err
}

const booksKey = "bank:books"

// redisDatabase lets replicas share the books.
type redisDatabase struct{ client *redis.Client }

func newRedisDatabase(url string) (Database, error) {
	settings, err := redis.ParseURL(url)
	if err != nil {
		return nil, err
	}
	return redisDatabase{redis.NewClient(settings)}, nil
}

func readDocument(ctx context.Context, from redis.Cmdable) ([]byte, error) {
	document, err := from.Get(ctx, booksKey).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return document, err
}

func (r redisDatabase) Read(ctx context.Context) (*Books, error) {
	document, err := readDocument(ctx, r.client)
	if err != nil {
		return nil, err
	}
	return decodeBooks(document)
}

func (r redisDatabase) Update(ctx context.Context, change func(*Books) error) error {
	attempt := func(tx *redis.Tx) error {
		old, err := readDocument(ctx, tx)
		if err != nil {
			return err
		}
		document, err := changeBooks(old, change)
		if err != nil || bytes.Equal(document, old) {
			return err
		}
		_, err = tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, booksKey, document, 0).Err() })
		return err
	}
	for {
		if err := r.client.Watch(ctx, attempt, booksKey); !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}
