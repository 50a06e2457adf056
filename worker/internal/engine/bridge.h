// What Go calls in C++, and what the C++ files call in each other.

#ifndef PADDOCK_BRIDGE_H
#define PADDOCK_BRIDGE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// The descriptors that a child is born with, beside standard output and error.
enum { paddock_node_fd = 0, paddock_helper_fd = 3 };

typedef struct {
  char* data;
  size_t size;
} paddock_bytes;

typedef struct {
  int clock_or_random, helper;
} paddock_uses;

// process.cc
void paddock_prepare_process(void);
void paddock_trim_memory(void);
void paddock_exit_when_out_of_memory(int status);
void paddock_collect_as_icu_grows(size_t step);
int paddock_was_in_c_library(void* signal_context);

// host.cc. runtime is the binding's record of what the runtime's script evaluated to.
int paddock_boot(void* runtime);
paddock_bytes paddock_prepare(paddock_bytes record, paddock_uses* uses);  // returns a record, or nothing if the runtime threw
void paddock_exempt_heap(void);
size_t paddock_packages_margin(void);
void paddock_set_rehearsal(paddock_bytes from_node, paddock_bytes from_helper);
paddock_bytes paddock_rehearse(void);  // returns what was sent to the node
void paddock_collect_garbage(void);
void paddock_serve(void);  // never returns

// fork_linux.cc
typedef struct {
  paddock_bytes child_filter;  // classic BPF, or empty
  unsigned pid_placeholder;    // the constant in it that stands for the child's pid
  paddock_bytes argv0;
  int last_fd, out_of_memory_status;
} paddock_template;

void paddock_prefer_huge_code_pages(void);
int paddock_start_template(paddock_template settings);  // returns its pid, or a negative errno

#ifdef __cplusplus
}
#endif

#endif
