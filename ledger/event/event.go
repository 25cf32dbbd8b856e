// Package event declares what each kind of ledger entry holds.
//
// Whoever records an entry and whoever reads it use the same type: the receipt,
// the HTTP API and the window's TypeScript all follow from these. They are
// stored as JSON, so a field may be added, but never renamed or removed.
//
// To add a kind, declare its type and name it in kinds.go.
package event

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// Data is what an entry holds.
type Data interface{ kind() string }

// Kind returns the name under which data is recorded.
func Kind(data Data) string { return data.kind() }

var all = All()

// Decode returns the data of an entry as a value of its kind's type. It returns
// nil for a kind that is not declared here.
func Decode(kind string, data json.RawMessage) (Data, error) {
	i := slices.IndexFunc(all, func(d Data) bool { return d.kind() == kind })
	if i < 0 {
		return nil, nil
	} else if len(data) == 0 {
		return all[i], nil
	}
	value := reflect.New(reflect.TypeOf(all[i]))
	if err := json.Unmarshal(data, value.Interface()); err != nil {
		return nil, fmt.Errorf("read a %s entry: %w", kind, err)
	}
	return value.Elem().Interface().(Data), nil
}
