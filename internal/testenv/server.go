package testenv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Server is a real one that its test may kill, and start again on its ports and data.
type Server struct {
	*process
	ready func(context.Context) error
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return s.addr }

func (s *Server) pidFile() string { return filepath.Join(s.dir, "pid") }

func (s *Server) running() (*os.Process, error) {
	text, err := os.ReadFile(s.pidFile())
	if err != nil {
		return nil, fmt.Errorf("%s is not running: %w", s.name, err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, err
	}
	return os.FindProcess(pid)
}

// Signal sends the server a signal that does not end it.
func (s *Server) Signal(signal os.Signal) error {
	running, err := s.running()
	if err != nil {
		return err
	}
	return running.Signal(signal)
}

// Kill sends the server SIGKILL, and returns once it is gone.
func (s *Server) Kill(ctx context.Context) error {
	running, err := s.running()
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "killed"), nil, 0o600); err != nil {
		return err
	}
	if err := running.Kill(); err != nil {
		return err
	}
	return s.await(ctx, func(context.Context) error {
		if _, err := os.Stat(s.pidFile()); !errors.Is(err, fs.ErrNotExist) {
			return errors.New("it has outlived SIGKILL")
		}
		return nil
	})
}

// Restart runs a server that was killed, and waits until it works.
func (s *Server) Restart(ctx context.Context) error {
	if _, err := fmt.Fprintln(s.leash); err != nil {
		return err
	}
	return s.await(ctx, s.ready)
}
