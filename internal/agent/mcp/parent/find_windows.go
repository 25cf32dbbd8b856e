package parent

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

func find(pid int) process {
	h, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return process{}
	}
	defer func() { _ = windows.CloseHandle(h) }()
	var info windows.PROCESS_BASIC_INFORMATION
	var started, unused windows.Filetime
	name := make([]uint16, windows.MAX_LONG_PATH)
	if windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info)), nil) != nil ||
		windows.GetProcessTimes(h, &started, &unused, &unused, &unused) != nil ||
		windows.QueryFullProcessImageName(h, 0, &name[0], new(uint32(len(name)))) != nil {
		return process{}
	}
	return process{filepath.Base(windows.UTF16ToString(name)), int(info.InheritedFromUniqueProcessId), started.Nanoseconds()}
}
