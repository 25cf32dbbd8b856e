package host

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/belay-host/belay/browser"
	"github.com/belay-host/belay/internal/agent/mcpconfig"
	"github.com/belay-host/belay/internal/person/doctor"
	"github.com/belay-host/belay/internal/run/engines"
	"github.com/belay-host/belay/internal/run/machine"
	"github.com/belay-host/belay/internal/run/sandboxes"
	"github.com/belay-host/belay/internal/state/home"
	"github.com/belay-host/belay/sandbox"
	"github.com/belay-host/belay/vault"
)

// Diagnose checks what a host would need, with the named engine or else the
// default, without starting one.
func Diagnose(ctx context.Context, dirs home.Dirs, version, engine string) ([]doctor.Check, error) {
	return diagnose(ctx, dirs, version, engine, func(ctx context.Context) error {
		v, err := vault.Open(filepath.Join(dirs.State, "vault"))
		if err != nil {
			return err
		}
		return v.Check(ctx)
	})
}

func diagnose(ctx context.Context, dirs home.Dirs, version, engine string, keychain func(context.Context) error) ([]doctor.Check, error) {
	list, err := engines.Read(dirs)
	if err != nil {
		return nil, err
	}
	m, err := thisMachine(dirs)
	config := sandbox.Config{Name: cmp.Or(engine, list.Default), Version: version}
	if err == nil {
		config.Command, err = list.Command(config.Name)
	}
	if err != nil {
		return nil, err
	}
	if m.Keychain, m.Clients = keychain, mcpconfig.Clients(); config.Command != nil {
		config.Update = machine.Updater(config.Command)
		m.Engine = &doctor.Engine{Config: config, Examine: examination(dirs)}
	}
	return doctor.Run(ctx, m), nil
}

func thisMachine(dirs home.Dirs) (doctor.Machine, error) {
	guest, err := sandboxes.Helper("belay-guest")
	return doctor.Machine{State: dirs.State, Guest: guest, Chromium: browser.Find, Root: "/", Path: filepath.SplitList(os.Getenv("PATH"))}, err
}

func examination(dirs home.Dirs) sandbox.Question[struct{}, []doctor.Check] {
	return sandbox.Question[struct{}, []doctor.Check]{Name: "doctor", Answer: func(ctx context.Context, _ struct{}) ([]doctor.Check, error) {
		m, err := thisMachine(dirs)
		if err != nil {
			return nil, err
		}
		return doctor.AsEngine(ctx, m), nil
	}}
}
