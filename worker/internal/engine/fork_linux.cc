// A template: a process with one thread, no Go, and a warm isolate, which forks a child for each request.
//
// The template and its children are all children of the node, by CLONE_PARENT. So the node
// reaps them, they die with it, and they outlive each other. The C library's fork cannot
// do that. Its locks need no care here, since there is one thread.

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <vector>

#include "bridge.h"

namespace {

// A request carries the child's ends of these.
enum { kNode, kHelper, kOutput, kDescriptors };

pid_t node_pid;
paddock_template settings;
std::vector<sock_filter> child_filter;

// clone_sibling returns as fork does, or a negative errno.
pid_t clone_sibling() {
  pid_t pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
  if (pid < 0) return -errno;
  // The signal is not inherited, and the node may have died before it was set.
  if (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != node_pid)) _exit(1);
  return pid;
}

void rename_process(const char* name) {
  prctl(PR_SET_NAME, name);
  strncpy(settings.argv0.data, name, settings.argv0.size);
}

[[noreturn]] void be_child(const int* fds) {
  if (dup3(fds[kNode], paddock_node_fd, 0) < 0 || dup3(fds[kHelper], paddock_helper_fd, 0) < 0 ||
      dup3(fds[kOutput], STDOUT_FILENO, 0) < 0 || dup3(fds[kOutput], STDERR_FILENO, 0) < 0) {
    _exit(1);
  }
  for (int i = 0; i < kDescriptors; i++) close(fds[i]);
  rename_process("paddock-child");
  if (!child_filter.empty()) {
    for (sock_filter& instruction : child_filter) {
      if (instruction.k == settings.pid_placeholder) instruction.k = getpid();
    }
    sock_fprog program = {static_cast<unsigned short>(child_filter.size()), child_filter.data()};
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) != 0) _exit(1);
  }
  paddock_serve();
  _exit(1);
}

// leave_go drops all that belonged to the Go runtime, whose threads did not come along.
void leave_go() {
  stack_t no_stack = {nullptr, SS_DISABLE, 0};
  sigaltstack(&no_stack, nullptr);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  // An interruption may come before a child is ready for it.
  signal(SIGUSR1, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  paddock_exit_when_out_of_memory(settings.out_of_memory_status);
  for (int fd = paddock_helper_fd + 1; fd <= settings.last_fd; fd++) close(fd);
}

// Each request is one byte, and each answer is a pid or a negative errno.
[[noreturn]] void be_template() {
  leave_go();
  rename_process("paddock-template");
  for (;;) {
    int fds[kDescriptors];
    char byte;
    iovec data = {&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof fds)];
    msghdr request = {};
    request.msg_iov = &data;
    request.msg_iovlen = 1;
    request.msg_control = control;
    request.msg_controllen = sizeof control;
    ssize_t got = recvmsg(paddock_node_fd, &request, 0);
    if (got < 0 && errno == EINTR) continue;
    cmsghdr* rights = got > 0 ? CMSG_FIRSTHDR(&request) : nullptr;
    if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof fds)) _exit(0);
    memcpy(fds, CMSG_DATA(rights), sizeof fds);

    int32_t pid = clone_sibling();
    if (pid == 0) be_child(fds);
    if (write(paddock_node_fd, &pid, sizeof pid) != sizeof pid) _exit(0);
    for (int fd : fds) close(fd);
  }
}

}  // namespace

extern "C" char etext;

// A child maps V8's code afresh, which takes a hundred faults, or a few with huge pages. Not every file system has them.
void paddock_prefer_huge_code_pages() {
  constexpr int collapse = 25;  // MADV_COLLAPSE, which older headers lack
  uintptr_t start = reinterpret_cast<uintptr_t>(paddock_boot) & -(2 << 20);  // V8 is linked after this code
  for (int advice : {MADV_HUGEPAGE, collapse}) madvise(reinterpret_cast<void*>(start), reinterpret_cast<uintptr_t>(&etext) - start, advice);
}

int paddock_start_template(paddock_template given) {
  settings = given;
  node_pid = getppid();
  const sock_filter* filter = reinterpret_cast<sock_filter*>(given.child_filter.data);
  child_filter.assign(filter, filter + given.child_filter.size / sizeof *filter);
  // No handler of Go's may run in the copy.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pid_t pid = clone_sibling();
  if (pid == 0) be_template();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return pid;
}
