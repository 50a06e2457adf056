package execution

import (
	"strings"

	"github.com/paddock/paddock/protocol"
)

// childLimits has the setting behind each limit that a child reports, by the fault's code and a part of its message.
// The first match applies.
var childLimits = []struct {
	code         protocol.Code
	says, advice string
}{
	{protocol.CallLimit, "", "raise --max-calls"},
	{protocol.PayloadTooLarge, "; return fewer functions", "raise --max-handles"},
	{protocol.PayloadTooLarge, "for one message", protocol.TooLarge("", 0, 0).Operator},
	{protocol.PayloadTooLarge, "; return less", "raise --max-response"},
	{protocol.ProgramError, "does not fit in the memory limit", "raise --memory"},
}

// withAdvice adds what an operator can do about a child's fault, which may be nil.
// The words are the node's own, so that a program cannot address an operator.
func withAdvice(fault *protocol.Fault) *protocol.Fault {
	for _, limit := range childLimits {
		if fault != nil && fault.Code == limit.code && strings.Contains(fault.Message, limit.says) {
			return fault.WithOperator(limit.advice)
		}
	}
	return fault
}
