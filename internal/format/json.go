package format

import (
	"bytes"
	"encoding/json"
)

// JSON is json.Marshal, except that it leaves <, > and & as they are.
func JSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
