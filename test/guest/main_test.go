//go:build linux

package guest_test

import (
	"testing"

	"github.com/madcap-ib/madcap/test/guest/internal/vm"
)

func TestMain(m *testing.M) { vm.Main(m) }

func TestGuest(t *testing.T) { vm.Run(t) }
