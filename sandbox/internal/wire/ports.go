package wire

import (
	"strconv"
	"strings"
)

// Listening returns the ports that listen in a table such as /proc/net/tcp.
func Listening(table string) (ports []int) {
	const listen = "0A"
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listen {
			_, hex, _ := strings.Cut(fields[1], ":")
			if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
				ports = append(ports, int(port))
			}
		}
	}
	return ports
}
