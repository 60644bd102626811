package try

import (
	"context"
	"os"
	"sync"
)

// interrupter turns Ctrl-C into the cancellation of whatever is being waited for.
type interrupter struct {
	mu     sync.Mutex
	cancel context.CancelCauseFunc
}

// during runs work with a context that Ctrl-C cancels, with the cause errInterrupted.
func (i *interrupter) during(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	i.mu.Lock()
	i.cancel = cancel
	i.mu.Unlock()
	return work(ctx)
}

func (i *interrupter) interrupt() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.cancel != nil {
		i.cancel(errInterrupted)
	}
}

// relay interrupts at each signal, until ctx ends.
func (i *interrupter) relay(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-signals:
			i.interrupt()
		case <-ctx.Done():
			return
		}
	}
}
