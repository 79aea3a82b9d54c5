package dissect

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestNumbersAgreeWithFmt(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	numbers := []uint64{1<<64 - 1}
	for power := uint64(1); power < 1e19; power *= 10 {
		numbers = append(numbers, power-1, power)
	}
	for range 20000 {
		numbers = append(numbers, random.Uint64()>>random.IntN(64))
	}
	for i, v := range numbers {
		width := i % 9
		got := appendHex(appendPadded(append(appendUint([]byte("="), v), '|'), v, width), v, 8*width)
		got = appendFraction(appendFraction(got, uint32(v%1e6), 6), uint32(v%1e9), 9)
		if want := fmt.Sprintf("=%d|%*d0x%0*x.%06d.%09d", v, width, v, 2*width, v, v%1e6, v%1e9); string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestRoutesAgreeWithFmt(t *testing.T) {
	var ports []byte
	var want []string
	for port := range 256 {
		if got := string(appendRoute([]byte("="), ports)); got != "="+strings.Join(want, ",") {
			t.Fatalf("%v gives %q", ports, got)
		}
		ports, want = append(ports, byte(255-port)), append(want, fmt.Sprint(255-port))
	}
}

func TestDurations(t *testing.T) {
	for d, want := range map[time.Duration]string{0: "0 ns", 999: "999 ns", 1250: "1.2 µs", 26900: "26 µs", -3e6: "-3.0 ms", 125e9: "125 s"} {
		if got := string(AppendDuration(nil, d)); got != want {
			t.Errorf("%d gives %q, want %q", d, got, want)
		}
	}
}
