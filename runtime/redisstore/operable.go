package redisstore

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/nitrogen/nitrogen/runtime"
)

var globEscapes = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// Sessions implements [runtime.OperableStore]. It scans one node's keys, and needs the right to SCAN.
func (s *Store) Sessions(ctx context.Context, caller string) ([]runtime.Key, error) {
	prefix := s.name(runtime.Key{Caller: caller}, "session") + ":"
	var names []string
	err := bounded(ctx, func() (err error) {
		var node redis.Cmdable = s.client
		if cluster, isCluster := s.client.(*redis.ClusterClient); isCluster {
			node, err = cluster.MasterForKey(ctx, prefix)
		}
		if err != nil {
			return err
		}
		found := node.Scan(ctx, 0, globEscapes.Replace(prefix)+"*", 1000).Iterator()
		names = slices.Collect(found.Vals(ctx))
		return found.Err()
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	var keys []runtime.Key
	for _, name := range slices.Compact(names) { // a scan may give a key twice
		keys = append(keys, runtime.Key{Caller: caller, Session: strings.TrimPrefix(name, prefix)})
	}
	return keys, nil
}

// ClearRate implements [runtime.OperableStore].
func (s *Store) ClearRate(ctx context.Context, key runtime.Key, name string) error {
	return bounded(ctx, func() error { return s.client.Del(ctx, s.rateName(&runtime.Spend{Key: key, Name: name})).Err() })
}
