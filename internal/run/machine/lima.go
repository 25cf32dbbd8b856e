package machine

import (
	"context"
	_ "embed"
	"slices"
	"strings"
)

//go:embed lima.yaml
var template string

func (m *Machine) createLima(ctx context.Context) error {
	names, err := m.output(ctx, nil, "list", "--quiet")
	if err == nil && !slices.Contains(strings.Fields(names), instance) {
		err = m.run(ctx, strings.NewReader(template), "create", "--tty=false", "--name="+instance, "-")
	}
	if err != nil {
		return err
	}
	return m.run(ctx, nil, "start", "--tty=false", instance)
}
