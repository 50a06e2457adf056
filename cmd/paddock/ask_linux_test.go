package main

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
)

func TestAskPromptsAtTheTerminal(t *testing.T) {
	keyboard := testkit.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0))(t)
	defer keyboard.Close()
	if err := unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number := testkit.Must(unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN))(t)
	tty := testkit.Must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0))(t)
	defer tty.Close()

	var shop testshop.Shop
	args := []string{"run", "--ask=writes", shop.Serve(t), "-e", `await pay.orders(); const got = [];
		for (const order of [1, 2, 3]) got.push(await pay.refund({ order }).then((r) => r.id, (e) => e.code)); return got`}
	p := command(t, args...)
	p.cmd.Stdin, p.cmd.SysProcAttr = tty, &syscall.SysProcAttr{Setsid: true}
	p.start()
	for i, answer := range []string{"y\n", "\n", " YES\n"} {
		p.await(fmt.Sprintf(`"order": %d\n  }\nAllow pay.refund\?`, i+1))
		testkit.Must(io.WriteString(keyboard, answer))(t)
	}
	p.exits(0, `["re_1","DENIED","re_3"]`)

	detached := command(t, args...)
	detached.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	detached.start().exits(2, "no terminal", "--durable")
	shop.Want(t, 1, 3)
}
