//go:build !unix

package tui

func (a *app) suspend() { a.say("This system cannot suspend a program") }
