package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// failure is how a tool's failure leaves a round, which then counts as failed.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		fail("%w", err)
	}
}

func try(work func()) (err error) {
	defer func() {
		if p := recover(); p != nil {
			f, ok := p.(failure)
			if !ok {
				panic(p)
			}
			err = f
		}
	}()
	work()
	return nil
}

type args = map[string]any

// rpc is JSON-RPC over a pair of pipes, for MCP and for CDP.
type rpc struct {
	cmd      *exec.Cmd
	in       io.WriteCloser
	out      *bufio.Reader
	end      byte
	id       int
	envelope args // added to each request
}

func (c *rpc) send(message args) {
	for key, value := range c.envelope {
		message[key] = value
	}
	data, err := json.Marshal(message)
	check(err)
	_, err = c.in.Write(append(data, c.end))
	check(err)
}

type message struct {
	ID            int
	Method        string
	Result, Error json.RawMessage
}

func (c *rpc) receive(wanted func(message) bool) message {
	hung := time.AfterFunc(2*time.Minute, func() { _ = c.cmd.Process.Kill() })
	defer hung.Stop()
	for {
		line, err := c.out.ReadBytes(c.end)
		check(err)
		var m message
		if json.Unmarshal(line[:len(line)-1], &m) == nil && wanted(m) {
			return m
		}
	}
}

func (c *rpc) ask(method string, params args) message {
	c.id++
	c.send(args{"id": c.id, "method": method, "params": params})
	return c.receive(func(m message) bool { return m.ID == c.id && m.Method == "" })
}

func (c *rpc) call(method string, params args, into any) json.RawMessage {
	m := c.ask(method, params)
	if m.Error != nil {
		fail("%s: %s", method, m.Error)
	}
	if into != nil {
		check(json.Unmarshal(m.Result, into))
	}
	return m.Result
}

func (c *rpc) close() {
	_ = c.in.Close()
	slow := time.AfterFunc(10*time.Second, func() { _ = c.cmd.Process.Kill() })
	defer slow.Stop()
	_ = c.cmd.Wait()
}

// meter counts the agent's calls, and the bytes that a tool has returned to it.
type meter struct{ calls, bytes int }

func (m *meter) count(text string) string {
	m.calls, m.bytes = m.calls+1, m.bytes+len(text)
	if os.Getenv("BENCH_SHOW") != "" {
		fmt.Printf("--- %s, %d bytes\n%.6000s", time.Now().Format("05.000"), len(text), text)
	}
	return text
}

func (m *meter) used() meter { return *m }

type mcpClient struct {
	rpc
	meter
}

func startMCP(cmd *exec.Cmd) *mcpClient {
	in, err := cmd.StdinPipe()
	check(err)
	out, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	c := &mcpClient{rpc: rpc{cmd: cmd, in: in, out: bufio.NewReader(out), end: '\n', envelope: args{"jsonrpc": "2.0"}}}
	c.call("initialize", args{"protocolVersion": "2025-06-18", "capabilities": args{}, "clientInfo": args{"name": "bench", "version": "1"}}, nil)
	c.send(args{"method": "notifications/initialized"})
	return c
}

func (c *mcpClient) tool(name string, a args) string {
	var result struct {
		IsError bool
		Content []struct{ Text string }
	}
	c.call("tools/call", args{"name": name, "arguments": a}, &result)
	var text strings.Builder
	for _, part := range result.Content {
		text.WriteString(part.Text + "\n")
	}
	if result.IsError {
		fail("%s %v: %.600s", name, a, text.String())
	}
	return c.count(text.String())
}

func (c *mcpClient) toolList() int { return len(c.call("tools/list", args{}, nil)) }

func (c *mcpClient) memory() float64 { return resident(c.cmd.Process.Pid) }

// resident returns a process's resident memory in MB.
func resident(pid int) float64 {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	check(err)
	var size, pages int
	_, err = fmt.Sscan(string(statm), &size, &pages)
	check(err)
	return float64(pages*os.Getpagesize()) / 1e6
}
