// Command inputs takes the types of widely used modules as arguments, and returns them.
// It is a package of its own so that its statements do not reach the corpus of results.
package main

//go:generate go tool nitrogen generate

import (
	"context"
	"database/sql"
	"log"

	"github.com/google/go-github/v93/github"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/shopspring/decimal"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nitrogen/nitrogen/runtime"
)

func main() {
	server, err := runtime.NewServer("inputs", "1", runtime.WithControllers(echo{}))
	if err == nil {
		err = server.ServeStdio(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
}

//mcp:schema for=pgtype.Text {"type":"string"}
//mcp:schema for=pgtype.Int8 {"type":"integer"}
//mcp:schema for=resource.Quantity {"type":"string","description":"Such as 500m or 2Gi."}
//mcp:schema for=metav1.FieldsV1 {"type":"object"}

//nolint:modernize // omitempty makes an argument optional, and still writes its null
type row struct {
	ID     uuid.UUID              `json:"id"`
	Parent uuid.NullUUID          `json:"parent,omitempty"`
	Price  decimal.Decimal        `json:"price" jsonschema:"pattern=^[0-9.]+$"`
	Note   pgtype.Text            `json:"note,omitempty"`
	Count  pgtype.Int8            `json:"count,omitempty"`
	Name   sql.NullString         `json:"name,omitzero"`
	At     *timestamppb.Timestamp `json:"at,omitempty"`
}

type pod struct {
	Metadata metav1.ObjectMeta            `json:"metadata"`
	Limits   map[string]resource.Quantity `json:"limits"`
}

type routed struct {
	Region string `json:"region" jsonschema:"x-mcp-header=Region"`
}

type echo struct{}

//mcp:tool
func (echo) row(_ context.Context, in row) (row, error) { return in, nil }

//mcp:tool
func (echo) pod(_ context.Context, in pod) (pod, error) { return in, nil }

//mcp:tool
func (echo) comment(_ context.Context, in github.DraftReviewComment) (github.DraftReviewComment, error) {
	return in, nil
}

//mcp:tool
func (echo) routed(_ context.Context, in routed) (routed, error) { return in, nil }
