//go:build !unix

package durable

import (
	"context"
	"errors"
	"os"
)

func lock(context.Context, *os.File, bool) error {
	return errors.New("a directory can keep durable runs only on Unix; use JetStream")
}

func unlock(*os.File) {}
