package cli

import (
	"fmt"
	"os"
	"strings"
)

// parentProcess identifies the process that started this one, for
// [client.StartRequest.Client]. The start time tells it from a later process with its id.
func parentProcess() string {
	pid := os.Getppid()
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	const startTime = 19 // counted from the field after the command's name
	if len(fields) <= startTime {
		return fmt.Sprint(pid)
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprintf("%d:%s:%.8s", pid, fields[startTime], boot)
}
