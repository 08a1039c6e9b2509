package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// drainTimeout is how long replies in progress get to finish at shutdown.
const drainTimeout = 2 * time.Minute

// serveUntilDone serves until ctx ends, then lets replies in progress finish.
func serveUntilDone(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	boundGarbage()
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		IdleTimeout:       15 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	log.Info("finishing the replies in progress; signal again to stop at once")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}
