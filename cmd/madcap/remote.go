package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/madcap-ib/madcap/capture"
	"github.com/madcap-ib/madcap/capture/ssh"
)

// remoteOptions holds the flags that apply to every ssh:// source.
type remoteOptions struct {
	sudo       bool
	path       string
	config     string
	sshOptions []string
}

func openSSH(argument string, o *options) (capture.Source, error) {
	authority, name, _ := strings.Cut(argument, "/")
	source, err := parseAuthority(authority)
	if err != nil {
		return nil, err
	}
	if name == "" {
		name = anyDevice
	}
	source.Sudo, source.Path, source.Args = o.remote.sudo, o.remote.path, o.remoteArguments(name)
	if o.remote.config != "" {
		source.SSHArgs = []string{"-F", o.remote.config}
	}
	for _, option := range o.remote.sshOptions {
		source.SSHArgs = append(source.SSHArgs, "-o", option)
	}
	return source, nil
}

// parseAuthority parses [USER@]HOST[:PORT].
func parseAuthority(authority string) (source ssh.Source, err error) {
	parsed, err := url.Parse(sshPrefix + authority)
	if err != nil || parsed.Hostname() == "" || strings.HasPrefix(parsed.Host, "-") || strings.ContainsAny(authority, "?#") {
		return source, errors.New("want ssh://[USER@]HOST[:PORT]/SOURCE")
	}
	if _, hasPassword := parsed.User.Password(); hasPassword {
		return source, errors.New("a password cannot be given; use a key or a control master")
	}
	source.User, source.Host = parsed.User.Username(), parsed.Hostname()
	if text := parsed.Port(); text != "" {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return source, fmt.Errorf("%s is not a TCP port", text)
		}
		source.Port = int(port)
	}
	return source, nil
}

// remoteArguments has the other host do the filtering, which spares the network.
func (o *options) remoteArguments(name string) []string {
	arguments := append([]string{"--interface=" + name}, o.selection.HeaderFlags()...)
	if o.selection.Expression != "" {
		// csh cannot take a newline in quotes.
		arguments = append(arguments, "--filter="+strings.ReplaceAll(o.selection.Expression, "\n", " "))
	}
	if o.selection.All {
		arguments = append(arguments, "--all")
	}
	o.sourceFlags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			arguments = append(arguments, "--"+flag.Name+"="+cmp.Or(flag.Value.String(), "0"))
		}
	})
	return arguments
}
