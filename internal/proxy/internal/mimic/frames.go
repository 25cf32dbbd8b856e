package mimic

import (
	"bytes"
	"encoding/binary"
	"net"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// Chromium's HTTP/2 settings.
const (
	tableSize     = 64 << 10
	streamWindow  = 6 << 20
	connWindow    = 15<<20 - 65535 // on top of the window that every connection starts with
	maxHeaderList = 256 << 10
)

// What every HTTP/2 peer starts with.
const (
	frameHead    = 9
	maxFrame     = 16 << 10
	defaultTable = 4 << 10
)

// h2Conn replaces the SETTINGS that net/http writes, and encodes each block of
// headers again in Chromium's order. Other frames pass as they are.
type h2Conn struct {
	net.Conn
	in, out   bytes.Buffer
	framer    *http2.Framer // writes to out
	greeted   bool
	block     []byte // the headers so far, as net/http encoded them
	endStream bool
	decoder   *hpack.Decoder
	encoded   bytes.Buffer
	encoder   *hpack.Encoder // writes to encoded
}

func newH2Conn(conn net.Conn) *h2Conn {
	c := &h2Conn{Conn: conn, decoder: hpack.NewDecoder(defaultTable, nil)}
	c.framer, c.encoder = http2.NewFramer(&c.out, nil), hpack.NewEncoder(&c.encoded)
	return c
}

func (c *h2Conn) Write(p []byte) (int, error) {
	if c.in.Write(p); !c.greeted {
		if c.in.Len() < len(http2.ClientPreface) {
			return len(p), nil
		}
		c.out.Write(c.in.Next(len(http2.ClientPreface)))
		c.greeted = true
	}
	for c.in.Len() >= frameHead {
		head, err := http2.ReadFrameHeader(bytes.NewReader(c.in.Bytes()))
		if err != nil || c.in.Len() < frameHead+int(head.Length) {
			break
		}
		if err := c.pass(head, c.in.Next(frameHead+int(head.Length))); err != nil {
			return 0, err
		}
	}
	_, err := c.out.WriteTo(c.Conn)
	return len(p), err
}

func (c *h2Conn) pass(head http2.FrameHeader, frame []byte) error {
	switch {
	case head.Type == http2.FrameSettings && !head.Flags.Has(http2.FlagSettingsAck):
		return c.framer.WriteSettings(
			http2.Setting{ID: http2.SettingHeaderTableSize, Val: tableSize}, http2.Setting{ID: http2.SettingEnablePush},
			http2.Setting{ID: http2.SettingInitialWindowSize, Val: streamWindow}, http2.Setting{ID: http2.SettingMaxHeaderListSize, Val: maxHeaderList})
	case head.Type == http2.FrameHeaders: // net/http adds no padding or priority
		c.block, c.endStream = nil, head.Flags.Has(http2.FlagHeadersEndStream)
	case head.Type != http2.FrameContinuation:
		_, err := c.out.Write(frame)
		return err
	}
	if c.block = append(c.block, frame[frameHead:]...); !head.Flags.Has(http2.FlagHeadersEndHeaders) {
		return nil
	}
	return c.writeHeaders(head.StreamID)
}

func (c *h2Conn) writeHeaders(stream uint32) error {
	fields, err := c.decoder.DecodeFull(c.followTableSize(c.block))
	if err != nil {
		return err
	}
	arrange(fields)
	for _, f := range fields {
		_ = c.encoder.WriteField(f) // a buffer takes everything
	}
	const priority = 5 // bytes
	err = c.framer.WriteHeaders(http2.HeadersFrameParam{
		StreamID: stream, EndStream: c.endStream, Priority: http2.PriorityParam{Exclusive: true, Weight: 255},
		EndHeaders: c.encoded.Len() <= maxFrame-priority, BlockFragment: c.encoded.Bytes()[:min(c.encoded.Len(), maxFrame-priority)],
	})
	for c.encoded.Next(maxFrame - priority); err == nil && c.encoded.Len() > 0; {
		part := c.encoded.Next(maxFrame)
		err = c.framer.WriteContinuation(stream, c.encoded.Len() == 0, part)
	}
	return err
}

// followTableSize applies the size updates at the start of a block (RFC 7541, 6.3),
// by which net/http obeys the server's limit, and returns the rest.
func (c *h2Conn) followTableSize(block []byte) []byte {
	for len(block) > 0 && block[0]&0xe0 == 0x20 {
		size := uint64(block[0] & 0x1f)
		if block = block[1:]; size == 0x1f {
			more, n := binary.Uvarint(block)
			size, block = size+more, block[n:]
		}
		c.decoder.SetMaxDynamicTableSize(uint32(size))
		c.encoder.SetMaxDynamicTableSize(uint32(size))
	}
	return block
}
