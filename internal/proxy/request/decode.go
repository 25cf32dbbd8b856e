package request

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"strings"
	"unicode/utf8"
)

var errTooLarge = fmt.Errorf("it holds over %d MB of text", maxDecoded>>20)

func (r *Request) add(name, value string, format Format) error {
	if len(r.Fields) >= maxFields {
		return fmt.Errorf("it has over %d fields", maxFields)
	}
	if len(name) > maxName {
		return fmt.Errorf("a field's name is over %d bytes long", maxName)
	}
	r.Fields = append(r.Fields, Field{Name: name, Value: value, Format: format})
	return nil
}

// addPairs keeps the order, and keeps what net/url would drop as malformed.
func (r *Request) addPairs(text string, format Format) error {
	for pair := range strings.SplitSeq(text, "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		if err := r.add(unescape(name), unescape(value), format); err != nil {
			return err
		}
	}
	return nil
}

func unescape(s string) string {
	if plain, err := url.QueryUnescape(s); err == nil {
		return plain
	}
	return s
}

func (r *Request) mediaType() (string, map[string]string) {
	kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // no type is a type too
	return kind, params
}

// Content returns the body with its content encoding undone.
func (r *Request) Content() (io.Reader, error) {
	switch coding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")); coding {
	case "", "identity":
		return r.Body(), nil
	case "gzip", "x-gzip":
		z, err := gzip.NewReader(r.Body())
		if err != nil {
			return nil, fmt.Errorf("its compression is broken: %w", err)
		}
		return io.LimitReader(z, max(r.body.Size()*4, 2*maxDecoded)), nil
	default:
		return nil, fmt.Errorf("it is encoded as %.20q", coding)
	}
}

func (r *Request) decodeBody() error {
	if len(r.Header.Values("Content-Type")) > 1 {
		return errors.New("it has two content types")
	}
	content, err := r.Content()
	if err != nil {
		return err
	}
	kind, params := r.mediaType()
	switch kind {
	case "multipart/form-data":
		return r.addParts(multipart.NewReader(content, params["boundary"]))
	case gitPush:
		return r.addUpdates(content)
	}
	data, err := io.ReadAll(io.LimitReader(content, maxDecoded+1))
	if err != nil {
		return fmt.Errorf("its body is broken: %w", err)
	}
	form := kind == "application/x-www-form-urlencoded"
	if len(data) > maxDecoded {
		if form || strings.HasSuffix(kind, "json") {
			return errTooLarge
		}
		return r.addFile("body", kind, io.MultiReader(bytes.NewReader(data), content))
	}
	// Scripts and curl send JSON under any type, and servers accept it.
	if text := bytes.TrimSpace(data); len(text) > 0 && (text[0] == '{' || text[0] == '[') && json.Valid(text) {
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		if err := r.addJSON(d, "", 0); err != nil || !form || !bytes.Contains(text, []byte("&")) {
			return err
		}
	}
	switch {
	case form:
		return r.addPairs(string(data), Form)
	case utf8.Valid(data) && !bytes.Contains(data, []byte{0}):
		return r.add("body", string(data), File)
	case r.Method == WebSocket && r.addFramed(data):
		return nil
	}
	return r.addFile("body", kind, bytes.NewReader(data))
}

// addJSON reads tokens rather than a map, which would hide a repeated key.
func (r *Request) addJSON(d *json.Decoder, name string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("its JSON is nested over %d deep", maxDepth)
	}
	token, err := d.Token()
	if err != nil {
		return err
	}
	open, nested := token.(json.Delim)
	switch {
	case token == nil:
		return r.add(name, "null", JSON)
	case !nested:
		return r.add(name, fmt.Sprint(token), JSON)
	case !d.More() && name != "":
		if err := r.add(name, map[json.Delim]string{'{': "{}", '[': "[]"}[open], JSON); err != nil {
			return err
		}
	}
	for d.More() {
		child := name + "[]"
		if open == '{' {
			key, err := d.Token()
			if err != nil {
				return err
			}
			if child = fmt.Sprint(key); name != "" {
				child = name + "." + child
			}
		}
		if err := r.addJSON(d, child, depth+1); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

func (r *Request) addParts(parts *multipart.Reader) error {
	room := int64(maxDecoded)
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body cut short
			return nil
		}
		if err != nil {
			return fmt.Errorf("its parts are broken: %w", err)
		}
		if part.FormName() == "" {
			return errors.New("one of its parts has no name")
		}
		if part.FileName() != "" {
			err = r.addFile(part.FormName(), part.FileName(), part)
		} else {
			var value []byte
			if value, err = io.ReadAll(io.LimitReader(part, room+1)); err != nil {
				return fmt.Errorf("its parts are broken: %w", err)
			}
			if room -= int64(len(value)); room < 0 {
				return errTooLarge
			}
			err = r.add(part.FormName(), string(value), Multipart)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Request) addFile(field, name string, content io.Reader) error {
	h := sha256.New()
	size, err := io.Copy(h, content)
	if err != nil {
		return fmt.Errorf("its body is broken: %w", err)
	}
	if err = r.add(field, strings.TrimSpace(fmt.Sprintf("%s (%d bytes, sha256 %x)", name, size, h.Sum(nil))), File); err == nil {
		r.Fields[len(r.Fields)-1].Binary = true
	}
	return err
}
