package office

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/beevik/etree"

	"github.com/belay-host/belay/tool"
)

// maxPart is the most bytes that one part may unpack to.
const maxPart = 64 << 20

// archive is a document's parts. One that cannot be read counts as empty, and
// leaves its error in err.
type archive struct {
	*zip.Reader
	files   map[string]*zip.File
	parsed  map[string]*part
	removed map[string]bool
	err     error
}

// part is parsed XML, and how it was written out before any edit.
type part struct {
	*etree.Document
	before []byte
}

func unzip(data []byte) (*archive, error) {
	if bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) { // the container of Office 97, and of what has a password
		var name []byte
		for _, unit := range utf16.Encode([]rune("EncryptedPackage")) {
			name = append(name, byte(unit), 0)
		}
		if bytes.Contains(data, name) {
			return nil, errEncrypted
		}
		return nil, tool.Fail("old_format", "The document is in the format of Office 97-2003. Convert it in the shell: soffice --headless --convert-to docx (or xlsx, pptx) FILE.")
	}
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged("it is cut short, or is not what its name says")
	}
	a := &archive{Reader: r, files: map[string]*zip.File{}, parsed: map[string]*part{}, removed: map[string]bool{}}
	for _, f := range r.File {
		if f.Flags&1 != 0 {
			return nil, errEncrypted
		}
		if f.UncompressedSize64 > maxPart {
			return nil, tool.Fail("too_large", "A part of the document unpacks to over %d MB. Use the shell or an app.", maxPart>>20)
		}
		if a.files[f.Name] != nil { // apps differ in which one they show
			return nil, damaged("it holds " + f.Name + " twice")
		}
		a.files[f.Name] = f
	}
	return a, nil
}

func (a *archive) bytes(name string) (data []byte) {
	if a.files[name] == nil {
		return nil
	}
	r, err := a.files[name].Open()
	if err == nil {
		data, err = io.ReadAll(r)
	}
	if err != nil {
		a.err = cmp.Or(a.err, damaged(name+" cannot be unpacked"))
	}
	return data
}

// xml returns the root of a part. What is changed under it is saved.
func (a *archive) xml(name string) *etree.Element {
	if a.parsed[name] == nil {
		doc := etree.NewDocument()
		doc.WriteSettings = etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true}
		if err := doc.ReadFromBytes(a.bytes(name)); err != nil || doc.Root() == nil {
			a.err = cmp.Or(a.err, damaged(name+" is missing or is not XML"))
			return etree.NewElement("")
		}
		before, _ := doc.WriteToBytes() // a buffer takes all
		a.parsed[name] = &part{doc, before}
	}
	return a.parsed[name].Root()
}

func relationsOf(name string) string {
	dir, file := path.Split(name)
	return dir + "_rels/" + file + ".rels"
}

// related returns the parts that a part refers to by that id, or as that kind.
func (a *archive) related(name, idOrKind string) (names []string) {
	if a.files[relationsOf(name)] == nil {
		return nil
	}
	for _, r := range a.xml(relationsOf(name)).ChildElements() {
		if attr(r, "TargetMode") != "External" && (attr(r, "Id") == idOrKind || path.Base(attr(r, "Type")) == idOrKind) {
			target := attr(r, "Target")
			if !path.IsAbs(target) {
				target = path.Join("/", path.Dir(name), target)
			}
			names = append(names, target[1:])
		}
	}
	return names
}

// others lists what is neither text nor formatting.
func (a *archive) others() []string {
	found := map[string]bool{}
	for name, f := range a.files {
		switch ext := path.Ext(name); {
		case ext == ".rels":
			for _, r := range a.xml(name).FindElements("*[@TargetMode='External']") {
				found["a link to "+attr(r, "Target")] = true
			}
		case name == "content.xml":
			for _, link := range a.xml(name).FindElements("//*[@xlink:href]") {
				found["a link to "+attr(link, "href")] = true
			}
		case f.UncompressedSize64 == 0, ext == ".rdf", name == "mimetype", name == "layout-cache", strings.Contains(strings.ToLower(name), "thumbnail"):
		case ext != ".xml" || strings.HasPrefix(name, "Basic/") || strings.Contains(name, "chart") || strings.HasPrefix(name, "Object "):
			found[fmt.Sprintf("%s, %d bytes, checksum %08x", name, f.UncompressedSize64, f.CRC32)] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// zip returns the file with the parts that changed written anew, in their places.
func (a *archive) zip() ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range a.File {
		if err := a.write(w, f); err != nil {
			return nil, err
		}
	}
	err := cmp.Or(a.err, w.SetComment(a.Comment), w.Close())
	return out.Bytes(), err
}

func (a *archive) write(w *zip.Writer, f *zip.File) error {
	p := a.parsed[f.Name]
	if a.removed[f.Name] {
		return nil
	} else if p == nil {
		return w.Copy(f)
	}
	now, _ := p.WriteToBytes() // a buffer takes all
	if bytes.Equal(now, p.before) {
		return w.Copy(f)
	}
	to, err := w.CreateHeader(&zip.FileHeader{Name: f.Name, Method: zip.Deflate, Modified: f.Modified})
	if err == nil {
		_, err = to.Write(now)
	}
	return err
}

// attr returns an attribute by its name, whatever its prefix.
func attr(e *etree.Element, name string) string {
	if e == nil {
		return ""
	}
	return e.SelectAttrValue(name, "")
}

// kin returns a new element with the prefix of e.
func kin(e *etree.Element, tag string) *etree.Element {
	fresh := etree.NewElement(tag)
	fresh.Space = e.Space
	return fresh
}

// relationID returns the r:id of an element that may have a plain id too.
func relationID(e *etree.Element) string {
	i := slices.IndexFunc(e.Attr, func(a etree.Attr) bool { return a.Key == "id" && a.Space != "" })
	if i < 0 {
		return "none"
	}
	return e.Attr[i].Value
}
