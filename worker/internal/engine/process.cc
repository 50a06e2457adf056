// Settings of the whole process: entropy, the allocator, and how a lack of memory shows.

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>

#ifdef __GLIBC__
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <ucontext.h>
#endif

#include "bridge.h"
#include "v8.h"

namespace {

constexpr size_t thread_stack_size = 2 << 20;

int out_of_memory_status = 1;
struct sigaction earlier_actions[NSIG];
size_t icu_step = SIZE_MAX;

bool data_limit_exhausted() {
  void* block = mmap(nullptr, thread_stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return errno == ENOMEM;
  munmap(block, thread_stack_size);
  return false;
}

// Refused memory often looks like a crash. The collectors of both Go and V8 follow
// the null pointer, and operator new and Go's start of a thread abort. The thread's
// errno tells, even if another thread has freed memory since.
void on_crash(int signal, siginfo_t* info, void* context) {
  int saved_errno = errno;
  bool null_pointer = signal == SIGSEGV && reinterpret_cast<uintptr_t>(info->si_addr) < (64 << 10);
  bool refused = saved_errno == ENOMEM && (null_pointer || signal == SIGABRT);
  bool sent_by_kill = info->si_code == SI_USER;
  if (!sent_by_kill && (refused || data_limit_exhausted())) _exit(out_of_memory_status);
  errno = saved_errno;
  if (earlier_actions[signal].sa_handler != SIG_DFL) return earlier_actions[signal].sa_sigaction(signal, info, context);
  sigaction(signal, &earlier_actions[signal], nullptr);
  raise(signal);
}

// V8 would open /dev/urandom for each isolate, and fall back to the clock once
// the sandbox refuses that.
bool entropy(unsigned char* buffer, size_t length) {
  if (getentropy(buffer, length) != 0) abort();
  return true;
}

}  // namespace

#ifdef __GLIBC__
// V8 does not know how much ICU holds for each Intl object, some 30 KiB for a
// date format, so a loop over toLocaleDateString would fill the memory limit with
// garbage long before the heap asked for a collection. ICU's growth asks instead.

// ICU's symbols carry its version, and each engine links one of these.
extern "C" {
typedef void SetMemoryFunctions(const void*, void* (*)(const void*, size_t), void* (*)(const void*, void*, size_t),
                                void (*)(const void*, void*), int*);
__attribute__((weak)) SetMemoryFunctions u_setMemoryFunctions_71, u_setMemoryFunctions_72, u_setMemoryFunctions_74;
}

namespace {

size_t icu_growth;

void* icu_count(void* block) {
  if (block == nullptr) {
    // V8 would go on to follow the null pointer, and the node would see a mere crash.
    fputs("ICU is out of memory\n", stderr);
    _exit(out_of_memory_status);
  }
  icu_growth += malloc_usable_size(block);
  if (icu_growth < icu_step) return block;
  icu_growth = 0;
  if (v8::Isolate* isolate = v8::Isolate::TryGetCurrent()) {
    // Collecting here, inside ICU, would not be safe.
    isolate->RequestInterrupt([](v8::Isolate* i, void*) { i->LowMemoryNotification(); }, nullptr);
  }
  return block;
}

void* icu_uncount(void* block) {
  icu_growth -= std::min(icu_growth, malloc_usable_size(block));
  return block;
}

uintptr_t c_library_start, c_library_size;

int find_c_library(dl_phdr_info* object, size_t, void*) {
  if (strstr(object->dlpi_name, "/libc.so") == nullptr) return 0;
  c_library_start = object->dlpi_addr;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    c_library_size = std::max<uintptr_t>(c_library_size, object->dlpi_phdr[i].p_vaddr + object->dlpi_phdr[i].p_memsz);
  }
  return 1;
}

void count_icu_memory() {
  for (SetMemoryFunctions* set : {u_setMemoryFunctions_71, u_setMemoryFunctions_72, u_setMemoryFunctions_74}) {
    if (set == nullptr) continue;
    int error = 0;
    set(
        nullptr, [](const void*, size_t size) { return icu_count(malloc(size)); },
        [](const void*, void* block, size_t size) { return icu_count(realloc(icu_uncount(block), size)); },
        [](const void*, void* block) { free(icu_uncount(block)); }, &error);
  }
}

}  // namespace
#endif

void paddock_collect_as_icu_grows(size_t step) { icu_step = step; }

int paddock_was_in_c_library(void* signal_context) {
#if defined(__GLIBC__) && defined(__x86_64__)
  return static_cast<ucontext_t*>(signal_context)->uc_mcontext.gregs[REG_RIP] - c_library_start < c_library_size;
#elif defined(__GLIBC__) && defined(__aarch64__)
  return static_cast<ucontext_t*>(signal_context)->uc_mcontext.pc - c_library_start < c_library_size;
#else
  return 0;
#endif
}

void paddock_prepare_process() {
  v8::V8::SetEntropySource(entropy);
#ifdef __GLIBC__
  count_icu_memory();
  dl_iterate_phdr(find_c_library, nullptr);
  // Each malloc arena and each thread's stack counts against RLIMIT_DATA.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, thread_stack_size);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
#endif
}

void paddock_trim_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void paddock_exit_when_out_of_memory(int status) {
  out_of_memory_status = status;
  for (int signal : {SIGSEGV, SIGABRT, SIGTRAP, SIGILL}) {
    sigaction(signal, nullptr, &earlier_actions[signal]);
    struct sigaction action = earlier_actions[signal];
    action.sa_sigaction = on_crash;
    action.sa_flags |= SA_SIGINFO;
    sigaction(signal, &action, nullptr);
  }
}
