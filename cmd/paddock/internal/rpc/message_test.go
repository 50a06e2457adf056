package rpc

import (
	"encoding/json"
	"testing"
)

// A child that has escaped V8 chooses every byte of its result.
func TestAValueStaysOnItsLine(t *testing.T) {
	for value, want := range map[string]string{
		"[1,\r\n2]": `{"jsonrpc":"2.0","id":7,"result":[1,2]}` + "\n",
		"1}\n" + `{"jsonrpc":"2.0","id":8,"method":"call","params":{}`: "",
	} {
		line, err := encode(json.RawMessage("7"), "", "result", json.RawMessage(value), 1<<10)
		if string(line) != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q, %v", value, line, err)
		}
	}
}
