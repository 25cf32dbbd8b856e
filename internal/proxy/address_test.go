package proxy

import (
	"net/netip"
	"strings"
	"testing"
)

func TestIsPrivate(t *testing.T) {
	for private, addresses := range map[bool]string{
		true: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.31.0.1 192.168.1.1 169.254.169.254 100.100.100.200 224.0.0.1 255.255.255.255
			::1 :: ::ffff:10.0.0.1 ::10.0.0.1 fe80::1%eth0 fd00::1 ff02::1 64:ff9b::7f00:1 2002:7f00:1::`,
		false: "203.0.113.9 172.32.0.1 100.128.0.1 ::ffff:203.0.113.9 2001:db8::1 64:ff9b::cb00:7109",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPrivate(netip.MustParseAddr(address)) != private {
				t.Errorf("%s: want private = %v", address, private)
			}
		}
	}
}
