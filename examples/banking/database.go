package main

import (
	"context"
	"encoding/json"
	"sync"
)

// Database stands in for a real one by keeping the books as one JSON document.
type Database interface {
	Read(ctx context.Context) (*Books, error)
	// Update runs change as a transaction. It may run it more than once.
	Update(ctx context.Context, change func(*Books) error) error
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
