package plaintext_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/belay-host/belay/internal/text/plaintext"
	"github.com/belay-host/belay/tool"
)

func TestTextIsReadInItsEncoding(t *testing.T) {
	for _, c := range [][2]string{
		{"utf-8", "José 🧗"}, {"utf-8", "a \x1b[1mb ~{"}, {"utf-8", ""},
		{"utf-16le", "\ufeff日本"}, {"utf-16be", "\ufeffé"}, {"utf-16le", "\nname: Café\nsites: a.example\n"}, {"utf-32le", "\ufeffname"},
		{"windows-1252", "café"}, {"windows-1252", "It’s 5 € – really"}, {"windows-1252", "Søren Åberg\nFrançois\nJoão\n"},
		{"windows-1252", "Die Größe der Straße ändert sich übermorgen für alle Bürger."},
		{"shift_jis", "# 設定ファイルです。\ncity=東京\n"}, {"cp932", "①番の設定ファイルです。変更しないでください。"},
		{"gbk", "name,city\n张伟,北京\n王芳,上海\n"}, {"big5", "明天的火車時刻表已經改變，請提前確認出發時間。"},
		{"euc-kr", "내일 열차 시간표가 변경되었습니다."}, {"windows-1251", "name\nИван Петров\n"},
		{"koi8-r", "Расписание поездов на завтра изменилось."},
		{"windows-1251", strings.Repeat("a long start in ASCII\n", 9000) + "Расписание поездов на завтра изменилось."},
	} {
		stated, err := plaintext.Named(c[0])
		if err != nil {
			t.Fatal(err)
		}
		data, err := stated.NewEncoder().Bytes([]byte(c[1]))
		if err != nil {
			t.Fatal(err)
		}
		if e, err := plaintext.Detect(data, ""); err != nil || e.Decode(data) != c[1] {
			t.Errorf("%.30q in %s is taken for %q: %v", c[1], c[0], e.Name, err)
		}
	}
}

func TestWhatCannotBeToldIsNotGuessed(t *testing.T) {
	for data, want := range map[string]error{
		"name\n\xb1\xb1\xbe\xa9\n":         plaintext.ErrUnknown, // two letters of GBK
		"name\n\xb1\xe8\xb9\xce\xbc\xf6\n": plaintext.ErrUnknown, // three of EUC-KR
		"name\nJos\x8e\nM\x9fller\n":       plaintext.ErrUnknown, // Mac Roman
		"name\n\x8eR\x93c\x91\xbe\x98Y\n":  plaintext.ErrUnknown, // four of Shift-JIS
		"café and caf\xe9":                 plaintext.ErrUnknown,
		"\xef\xbb\xbfcaf\xe9":              plaintext.ErrUnknown,
		"PK\x03\x04\x00\x00":               plaintext.ErrBinary,
		"\x7fELF\x02\x01\x00\xe9\xe8":      plaintext.ErrBinary,
	} {
		if e, err := plaintext.Detect([]byte(data), ""); !errors.Is(err, want) {
			t.Errorf("%q is taken for %q: %v", data, e.Name, err)
		}
	}
	if _, err := plaintext.Detect(nil, "klingon"); tool.Reason(err) != "bad_encoding" {
		t.Errorf("an unknown name gives %v", err)
	}
}
