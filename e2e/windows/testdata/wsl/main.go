// This program stands in for wsl.exe under Wine. It hands its arguments and its
// streams to the test, at the address in WSL_STAND_IN.
package main

import (
	"encoding/gob"
	"log"
	"net"
	"os"
)

type message struct {
	Args     []string
	UTF8     bool
	In       []byte
	Out, Err []byte
	End      bool
	Code     int
}

func main() {
	conn, err := net.Dial("tcp", os.Getenv("WSL_STAND_IN"))
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		send, buffer := gob.NewEncoder(conn), make([]byte, 1<<20)
		err := send.Encode(message{Args: os.Args[1:], UTF8: os.Getenv("WSL_UTF8") == "1"})
		for n := 0; err == nil; {
			n, err = os.Stdin.Read(buffer)
			_ = send.Encode(message{In: buffer[:n], End: err != nil})
		}
	}()
	for receive := gob.NewDecoder(conn); ; {
		var m message
		if err := receive.Decode(&m); err != nil {
			log.Fatal(err)
		}
		if len(m.Out) > 0 {
			_, _ = os.Stdout.Write(m.Out)
		}
		if len(m.Err) > 0 {
			_, _ = os.Stderr.Write(m.Err)
		}
		if m.End {
			os.Exit(m.Code)
		}
	}
}
