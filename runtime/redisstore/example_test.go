package redisstore_test

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/nitrogen/nitrogen/internal/example/teashop"
	"github.com/nitrogen/nitrogen/runtime"
	"github.com/nitrogen/nitrogen/runtime/redisstore"
)

// Every replica opens the same Redis, and can then serve any session.
func ExampleOpen() {
	ctx := context.Background()
	store, err := redisstore.Open(ctx, os.Getenv("REDIS_URL"), redisstore.WithPrefix("shop:"))
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}), runtime.WithStore(store))
	if err != nil {
		panic(err)
	}
	served := srv.ListenAndServe(ctx, "127.0.0.1:8080")
	if err := errors.Join(served, store.Close()); err != nil {
		panic(err)
	}
}

// New takes a client of your own, as for Cluster or Sentinel.
func ExampleNew() {
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: strings.Split(os.Getenv("REDIS_NODES"), ",")})
	store, err := redisstore.New(cluster)
	if err != nil {
		panic(err)
	}
	srv, err := runtime.NewServer("shop", "1.0.0", runtime.WithControllers(teashop.Store{}), runtime.WithStore(store))
	if err != nil {
		panic(err)
	}
	served := srv.ListenAndServe(context.Background(), "127.0.0.1:8080")
	if err := errors.Join(served, cluster.Close()); err != nil {
		panic(err)
	}
}
