//go:build linux

package vm

import (
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/term"
)

// requestVariable holds the current request as JSON. Only the guest sets it.
const requestVariable = "MADCAP_GUEST"

func inGuest() bool { return os.Getenv(requestVariable) != "" }

func currentRequest() (req request) {
	if err := json.Unmarshal([]byte(os.Getenv(requestVariable)), &req); err != nil {
		panic("vm: this must run in a guest, as part of a scenario")
	}
	return req
}

// Current returns the machine that a scenario is running on.
func Current() Machine { return currentRequest().Machine }

// SharedDir returns the folder in which a scenario leaves files for its Check.
func SharedDir() string { return filepath.Join("/shared", currentRequest().Scenario) }

// serve answers the host's requests until the host ends the guest.
func serve() {
	port, err := os.OpenFile("/dev/ttyS1", os.O_RDWR, 0)
	if err == nil {
		_, err = term.MakeRaw(int(port.Fd()))
	}
	if err != nil {
		log.Fatal(err)
	}
	requests, results := json.NewDecoder(port), json.NewEncoder(port)
	for last := (result{}); ; {
		var req json.RawMessage
		if err := results.Encode(last); err != nil {
			log.Fatal(err)
		}
		if err := requests.Decode(&req); err != nil {
			log.Fatal(err)
		}
		last = execute(req)
	}
}

func execute(req json.RawMessage) result {
	if err := os.Setenv(requestVariable, string(req)); err != nil {
		return result{Output: err.Error()}
	}
	cmd := exec.Command("guest.test", currentRequest().Args...)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	return result{Passed: err == nil, Output: string(output)}
}
