package request

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xwb1989/sqlparser"
)

const maxSQL = 16 << 10

var (
	sqlName = regexp.MustCompile(`(?i)sql|query|statement|stmt`)
	// dialect matches what databases read in different ways: where one sees a
	// string or a comment, another may see a second statement.
	dialect = regexp.MustCompile(`(?i)[;\\#$@\[\x00]|--|/\*|//|\b(nextval|next\s+value|shutdown|checkpoint|reconfigure|revert)\b`)
	call    = regexp.MustCompile("([\\pL\\pN_.`\"]+)\\s*\\(")
	literal = regexp.MustCompile(`'[^'\\]*'`)
	comment = regexp.MustCompile(`(?s)/\*[^!].*?\*/|--[^\n]*`)
	removal = regexp.MustCompile(`(?is)^\s*(drop\s+(temporary\s+|materialized\s+)?(table|database|schema|view|index|user|role|function|procedure|trigger|sequence)\s|` +
		`truncate\s+(table\s|\S+\s*$)|(with\s.*\b)?delete\s+from\s|alter\s+table\s.*\bdrop\s)`)
	changing = regexp.MustCompile(`(?is)^\s*((create|alter|drop|rename)\s.*\b(table|database|schema|view|index|user|role|function|procedure|trigger|sequence)\s|` +
		`(with\s.*\b)?((insert|replace|merge)\s+into|delete\s+from|update\s.*\sset)\s|(grant|revoke)\s.*\s(to|from)\s|truncate\s+table\s|call\s.*\()`)
	// harmless is what may stand before a bracket. Any other function may write.
	harmless = strings.Fields(`select from where and or not in on using join exists as by having union all any when then else between like distinct
		count sum avg min max abs round floor ceil ceiling mod power sqrt greatest least coalesce ifnull nullif if cast convert char decimal
		concat concat_ws group_concat string_agg lower upper length char_length trim ltrim rtrim substr substring left right replace
		now date time year month day hour minute week curdate date_format date_add date_sub datediff date_trunc strftime to_char json_extract`)
)

// parseSQL returns the statement that text is, or nil.
func parseSQL(text string) (statement sqlparser.Statement) {
	if len(text) > maxSQL {
		return nil
	}
	defer func() { _ = recover() }() // the parser was not written for hostile input
	statement, _ = sqlparser.ParseStrictDDL(text)
	return statement
}

// readsOnly reports whether text is SQL that is one read in every common dialect.
func readsOnly(text string) bool {
	if text = strings.TrimRight(text, "; \t\r\n"); len(text) > maxSQL || dialect.MatchString(text) {
		return false
	}
	switch parseSQL(text).(type) {
	case *sqlparser.Select, *sqlparser.Union, *sqlparser.Show:
	default:
		return false
	}
	for _, match := range call.FindAllStringSubmatch(text, -1) {
		if !slices.Contains(harmless, strings.ToLower(match[1])) {
			return false
		}
	}
	words := " " + plain(text) + " "
	return !strings.Contains(words, " for update ") && !strings.Contains(words, " lock in ") && !strings.Contains(words, " into ")
}

// SQL says in plain words what the statements in the request's fields for SQL
// change, and whether they remove anything.
func (r *Request) SQL() (effects []string, destroys bool) {
	for _, f := range r.Fields {
		if !sqlName.MatchString(leaf(f.Name)) {
			continue
		}
		// The parser knows one dialect, and no card could list a whole dump. The first words say enough.
		for piece := range strings.SplitSeq(comment.ReplaceAllString(literal.ReplaceAllString(f.Value, "''"), " "), ";") {
			destroys = destroys || removal.MatchString(piece)
		}
		pieces := []string{f.Value}
		if len(f.Value) <= maxSQL {
			if split, err := sqlparser.SplitStatementToPieces(f.Value); err == nil {
				pieces = split
			}
		}
		for _, piece := range pieces {
			effect, removes := effectOf(parseSQL(piece))
			if effect == "" && changing.MatchString(comment.ReplaceAllString(piece, " ")) {
				effect = "It has SQL that Belay cannot put in plain words: read it before you approve."
			}
			if destroys = destroys || removes; effect != "" && !slices.Contains(effects, effect) {
				effects = append(effects, effect)
			}
		}
	}
	return effects, destroys
}

func effectOf(statement sqlparser.Statement) (effect string, removes bool) {
	show := func(node sqlparser.SQLNode) string { return sqlparser.String(node) }
	rows := func(where *sqlparser.Where) string {
		if where == nil {
			return "every row"
		}
		return "the rows where " + show(where.Expr)
	}
	switch s := statement.(type) {
	case *sqlparser.Update:
		var sets []string
		for _, set := range s.Exprs {
			sets = append(sets, show(set.Name)+" to "+show(set.Expr))
		}
		return fmt.Sprintf("In the table %s, it sets %s in %s.", show(s.TableExprs), strings.Join(sets, " and "), rows(s.Where)), false
	case *sqlparser.Delete:
		return fmt.Sprintf("In the table %s, it deletes %s.", show(s.TableExprs), rows(s.Where)), true
	case *sqlparser.Insert:
		return fmt.Sprintf("It adds to the table %s.", show(s.Table)), false
	case *sqlparser.DDL:
		if s.Action == sqlparser.DropStr || s.Action == sqlparser.TruncateStr {
			return fmt.Sprintf("It deletes all that the table %s holds.", show(s.Table)), true
		}
		if s.Action == sqlparser.CreateStr && s.TableSpec != nil {
			return fmt.Sprintf("It makes a new table, %s.", show(s.NewName)), false
		}
	case *sqlparser.DBDDL:
		if s.Action == sqlparser.DropStr {
			return fmt.Sprintf("It deletes the whole database %s.", s.DBName), true
		}
	}
	return "", false
}
