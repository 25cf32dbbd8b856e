package apps_test

import (
	"testing"

	"github.com/belay-host/belay/tool"
)

type promise struct {
	name  string
	check func(*form)
}

// everyRung is what an agent may count on, whichever rung does the work. The
// promises are checked in order on one form, in which a clock is ticking.
func everyRung() []promise {
	return []promise{
		{"an element keeps its ref", func(f *form) {
			save := f.target("button", "Save")
			if first, second := f.Do("snapshot").Ref(save), f.Do("snapshot").Ref(save); first != second {
				f.t.Fatalf("%s became %s", first, second)
			}
		}},
		{"typing replaces the value and reads it back", func(f *form) {
			field := `textbox "Name"`
			for _, name := range []string{"Grace", "Ada"} {
				if f.rung == tool.Pixel {
					field = map[string]string{"Grace": `text "Nobody"`, "Ada": `text "Grace"`}[name]
				}
				f.Do("type", "target", field, "text", name).Among(tool.Verified).Has("rung=" + string(f.rung))
			}
		}},
		{"a click arrives once and is verified", func(f *form) {
			f.click("Save", "expect", expect("text", "Saved Ada")).Among(tool.Verified).Has("rung=" + string(f.rung))
			f.saw("save Ada")
		}},
		{"a click without effect is no success and is not repeated", func(f *form) {
			f.click("Idle").Among(tool.Unverified).Has("no_effect")
			f.saw("idle")
		}},
		{"a check box toggles", func(f *form) {
			f.Do("click", "target", f.target("checkbox", "Gift wrap")).Worked()
			f.saw("gift")
		}},
		{"a choice is made by its label", func(f *form) {
			list := `combobox "Size"`
			if f.rung == tool.Pixel {
				list = `text "Small"`
			}
			f.Do("select", "target", list, "values", []string{"Enormous"}).Among(tool.Error).Has("Medium")
			f.Do("select", "target", list, "values", []string{"Large"}).Worked().Has("Large")
			f.saw("size Large")
		}},
		{"a disabled button is not pressed", func(f *form) {
			f.click("Locked").Among(tool.Error, tool.Unverified)
			f.saw()
		}},
		{"a missing target is an error", func(f *form) {
			f.click("Nonesuch").Among(tool.Error).Has("no_such_target")
		}},
		{"a modal is described and pauses the rest", func(f *form) {
			save := f.Do("snapshot").Ref(f.target("button", "Save"))
			keep := f.click("Review").Worked().Has("Keep the order?").Ref(f.target("button", "Keep"))
			f.Do("click", "target", save).Among(tool.Paused).Has("Keep the order?")
			f.Do("click", "target", keep, "expect", expect("text", "Answered")).Among(tool.Verified)
			f.Do("click", "target", keep).Among(tool.Error).Has("stale_ref")
			f.saw("keep")
		}},
		{"a point is in the space of the last screenshot", func(f *form) {
			f.Do("click", "target", f.point("Save"), "expect", expect("text", "Saved Ada")).Among(tool.Verified)
			f.Do("click", "target", "@5000,5000").Among(tool.Error)
			f.saw("save Ada")
		}},
		{"an unmet expectation is no success", func(f *form) {
			f.click("Idle", "expect", expect("text", "Shipped")).Among(tool.Unverified).Has("expectation_failed")
			f.saw("idle")
		}},
		{"a password is never shown", func(f *form) {
			f.Do("snapshot").Has("Password").Lacks("hunter2", "swordfish")
			f.Do("read").Has("Saved Ada").Lacks("hunter2", "swordfish")
		}},
	}
}

// everyApp is what holds in apps, where no proxy sees what a button does.
func everyApp() []promise {
	return []promise{
		{"sending asks, by ref and by point", func(f *form) {
			f.host.Belay("deny", f.click("Send").Pending())
			approval := f.Do("click", "target", f.point("Send")).Pending()
			f.saw()
			f.host.Belay("approve", approval)
			f.await(approval).Worked()
			f.saw("send")
		}},
		{"destruction is denied, by ref, point and key", func(f *form) {
			f.click("Delete").Among(tool.Denied)
			f.Do("click", "target", f.point("Delete")).Among(tool.Denied)
			f.Do("press", "target", f.target("button", "Delete"), "key", "Space").Among(tool.Denied)
			f.Do("type", "target", f.target("button", "Delete"), "text", "x").Among(tool.Denied, tool.Error)
			f.saw()
		}},
		{"a crash is reported, and opening again recovers", func(f *form) {
			f.click("Crash").Among(tool.Error).Has("app_crashed", "signal 9")
			f.Do("open", "target", "python3", "file", "tk.py").Worked().Has("Ready")
		}},
	}
}

// everyTree is what holds in apps that have accessibility.
func everyTree() []promise {
	return []promise{
		{"a slider takes a number in its range", func(f *form) {
			f.Do("type", "target", `slider "Amount"`, "text", "11").Among(tool.Error).Has("0 to 10")
			f.Do("type", "target", `slider "Amount"`, "text", "7").Among(tool.Verified)
			f.saw("amount 7")
		}},
		{"a password is set and stays masked", func(f *form) {
			f.Do("type", "target", `textbox "Password"`, "text", "tr0ub4dor🧗").Among(tool.Verified).Lacks("tr0ub4dor")
		}},
		{"a large table is paged", func(f *form) {
			f.Do("snapshot").Has(`"Parcel 1"`).Lacks(`"Parcel 90"`)
			f.Do("click", "target", `"Parcel 2"`, "count", 2, "expect", expect("text", "Opened Parcel 2")).Among(tool.Verified)
			for range 2 { // which is no double click
				f.Do("click", "target", `"Parcel 3"`).Lacks("Opened Parcel 3")
			}
			f.Do("scroll", "pages", 3).Worked().Has("Parcel").Lacks(`"Parcel 1"`)
		}},
	}
}

func TestConformance(t *testing.T) {
	for _, toolkit := range []string{"web", "gtk3", "gtk4", "qt", "tk"} {
		t.Run(toolkit, func(t *testing.T) {
			t.Parallel()
			f, promises := openForm(t, toolkit), everyRung()
			defer func() { t.Logf("the form saw %q", f.log()) }()
			if f.rung == tool.A11y {
				promises = append(promises, everyTree()...)
			}
			if f.rung != tool.DOM {
				promises = append(promises, everyApp()...)
			}
			for _, p := range promises {
				t.Log(p.name)
				p.check(f)
			}
		})
	}
}
