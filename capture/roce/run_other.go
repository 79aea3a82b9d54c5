//go:build !linux

package roce

import (
	"context"
	"errors"
	"fmt"

	"github.com/madcap-ib/madcap/capture"
)

func run(context.Context, Source, capture.Sink) error {
	return fmt.Errorf("capturing from a network interface needs Linux: %w", errors.ErrUnsupported)
}
