//go:build !linux

package ibsim

import (
	"context"
	"errors"
	"fmt"

	"github.com/madcap-ib/madcap/capture"
)

func runTap(context.Context, Source, capture.Sink) error {
	return fmt.Errorf("ibsim runs on Linux only: %w", errors.ErrUnsupported)
}
