// The only code that reaches past the bindings into V8.
//
// Neither binding exports its headers, and the default one ships headers of
// another version than its library, so the few prototypes used are declared
// here. Each must have the same symbol and layout in both engines; the tests of
// this package run on both.

#include "bridge.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unordered_map>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace v8 {

// A handle is the address of a slot, and methods are called on that address.
template <class T>
struct Local {
  T* slot;
};
template <class T>
struct MaybeLocal {
  T* slot;
};
struct MaybeBool {
  bool has_value, value;
};

class Isolate;

class Value {
 public:
  bool IsArrayBufferView() const;
  bool IsBoolean() const;
  bool IsName() const;
  bool IsNumber() const;
  bool IsSymbol() const;
  bool BooleanValue(Isolate*) const;
};
class Context {
 public:
  void SetEmbedderData(int, Local<Value>);
};
class Object {
 public:
  Local<Context> GetCreationContextChecked();
};
class Integer {
 public:
  static Local<Value> New(Isolate*, int);
};
class Number {
 public:
  double Value() const;
};
class String {
 public:
  enum { NO_NULL_TERMINATION = 2, REPLACE_INVALID_UTF8 = 8 };
  int Utf8Length(Isolate*) const;
  int WriteUtf8(Isolate*, char*, int, int*, int) const;
};
class ArrayBuffer {
 public:
  void* Data() const;
  void Detach();
};
class ArrayBufferView {
 public:
  Local<ArrayBuffer> Buffer();
  size_t ByteLength();
  size_t ByteOffset();
};
class Map {
 public:
  MaybeLocal<Map> Set(Local<Context>, Local<Value>, Local<Value>);
  MaybeBool Delete(Local<Context>, Local<Value>);
};
class HandleScope {
 public:
  explicit HandleScope(Isolate*);
  ~HandleScope();

 private:
  void* fields_[8];
};
class TryCatch {
 public:
  explicit TryCatch(Isolate*);
  ~TryCatch();

 private:
  void* fields_[16];
};
struct PromiseRejectMessage {
  enum Event { kRejectWithNoHandler, kHandlerAddedAfterReject };
  Local<Value> promise;
  Event event;
  Local<Value> reason;
};
struct Location {
  int line, column;  // from 0
};
class StackFrame {
 public:
  Location GetLocation() const;
  Local<String> GetScriptName() const;
  Local<String> GetFunctionName() const;
};
class StackTrace {
 public:
  enum StackTraceOptions { kDetailed = 127 };
  static Local<StackTrace> CurrentStackTrace(Isolate*, int, StackTraceOptions);
  int GetFrameCount() const;
  Local<StackFrame> GetFrame(Isolate*, unsigned) const;
};
class Isolate {
 public:
  static Isolate* GetCurrent();
  static Isolate* TryGetCurrent();
  void AddNearHeapLimitCallback(size_t (*)(void*, size_t, size_t), void*);
  void LowMemoryNotification();
  void RequestInterrupt(void (*)(Isolate*, void*), void*);
  void SetCaptureStackTraceForUncaughtExceptions(bool, int, StackTrace::StackTraceOptions);
  void Enter();
  void Exit();
  Local<Context> GetCurrentContext();
  void SetPromiseRejectCallback(void (*)(PromiseRejectMessage));
};
class Locker {
 public:
  explicit Locker(Isolate* isolate) { Initialize(isolate); }
  ~Locker();

 private:
  void Initialize(Isolate*);
  void* fields_[4];
};
class V8 {
 public:
  static void SetEntropySource(bool (*)(unsigned char*, size_t));
};

}  // namespace v8

namespace {

// Both bindings keep a value in this shape.
struct BoundValue {
  long id;
  v8::Isolate* isolate;
  void* context;
  void* slot;
};

template <class T>
T* as(void* value) {
  return static_cast<T*>(static_cast<BoundValue*>(value)->slot);
}

v8::Isolate* isolate_of(void* value) { return static_cast<BoundValue*>(value)->isolate; }

// The bindings lock and enter the isolate around every call. When theirs is the
// outermost lock, V8 sets the thread up afresh each time, with system calls.
struct Entry {
  explicit Entry(v8::Isolate* isolate) : isolate(isolate), locker(isolate) { isolate->Enter(); }
  ~Entry() { isolate->Exit(); }
  v8::Isolate* isolate;
  v8::Locker locker;
};

std::mutex rejections_mutex;
std::unordered_map<v8::Isolate*, v8::Map*> rejections;

void on_rejection(v8::PromiseRejectMessage message) {
  v8::Isolate* isolate = v8::Isolate::GetCurrent();
  v8::Map* map;
  {
    std::lock_guard<std::mutex> lock(rejections_mutex);
    auto found = rejections.find(isolate);
    if (found == rejections.end()) return;
    map = found->second;
  }
  v8::Local<v8::Context> context = isolate->GetCurrentContext();
  if (context.slot == nullptr) return;
  v8::TryCatch out_of_stack(isolate);
  if (message.event == v8::PromiseRejectMessage::kRejectWithNoHandler) {
    map->Set(context, message.promise, message.reason);
  } else if (message.event == v8::PromiseRejectMessage::kHandlerAddedAfterReject) {
    map->Delete(context, message.promise);
  }
}

// The isolate that SIGUSR1 interrupts, and the number of handlers that may be using it.
std::atomic<Entry*> interrupt_target;
std::atomic<int> running_handlers;

void copy_name(v8::Isolate* isolate, v8::Local<v8::String> name, char* out) {
  if (name.slot == nullptr) return;
  name.slot->WriteUtf8(isolate, out, paddock_name_size - 1, nullptr, v8::String::REPLACE_INVALID_UTF8);
}

void report_stack(v8::Isolate* isolate, void* entry) {
  constexpr int max_frames = 20;
  paddock_frame frames[max_frames] = {};
  v8::HandleScope scope(isolate);
  v8::StackTrace* trace = v8::StackTrace::CurrentStackTrace(isolate, max_frames, v8::StackTrace::kDetailed).slot;
  int count = std::min(trace->GetFrameCount(), max_frames);
  for (int i = 0; i < count; i++) {
    v8::StackFrame* frame = trace->GetFrame(isolate, i).slot;
    copy_name(isolate, frame->GetScriptName(), frames[i].script);
    copy_name(isolate, frame->GetFunctionName(), frames[i].function);
    v8::Location location = frame->GetLocation();
    frames[i].line = location.line + 1;
    frames[i].column = location.column + 1;
  }
  paddock_interrupted(entry, frames, count);
}

void on_sigusr1(int) {
  int saved_errno = errno;
  running_handlers++;
  if (Entry* entry = interrupt_target) entry->isolate->RequestInterrupt(report_stack, entry);
  running_handlers--;
  errno = saved_errno;
}

void mask_sigusr1(int how) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(how, &set, nullptr);
}

constexpr size_t thread_stack_size = 2 << 20;

int out_of_memory_status = 1;
struct sigaction go_actions[NSIG];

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
  go_actions[signal].sa_sigaction(signal, info, context);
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

size_t icu_step;
thread_local size_t icu_growth;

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

void collect_as_icu_grows(size_t step) {
  icu_step = step;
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

void paddock_prepare_process(size_t memory) {
  v8::V8::SetEntropySource(entropy);
#ifdef __GLIBC__
  collect_as_icu_grows(memory / 3);
  // Each malloc arena and each thread's stack counts against RLIMIT_DATA.
  mallopt(M_ARENA_MAX, 1);
  // One isolate's small allocations serve the next without a trip to the kernel.
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, thread_stack_size);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
#endif
}

void paddock_exit_when_out_of_memory(int status) {
  out_of_memory_status = status;
  for (int signal : {SIGSEGV, SIGABRT, SIGTRAP, SIGILL}) {
    sigaction(signal, nullptr, &go_actions[signal]);
    struct sigaction action = go_actions[signal];
    action.sa_sigaction = on_crash;
    sigaction(signal, &action, nullptr);
  }
}

void* paddock_enter(void* any_value) {
  errno = 0;  // An earlier program's refused buffer says nothing about this one.
  Entry* entry = new Entry(isolate_of(any_value));
  // At the heap limit the fork doubles it and terminates the script, which inside a
  // microtask goes unreported. The newest callback prevails, and this one lets V8 die.
  entry->isolate->AddNearHeapLimitCallback([](void*, size_t limit, size_t) { return limit; }, nullptr);
  // The bindings ask for a second, detailed trace of every Error, and each tool call makes one.
  entry->isolate->SetCaptureStackTraceForUncaughtExceptions(false, 0, {});
  return entry;
}

void paddock_exit(void* entry) { delete static_cast<Entry*>(entry); }

void* paddock_context_of(void* value) { return static_cast<BoundValue*>(value)->context; }

// The bindings' callbacks look for the reference in slot 1.
void paddock_label_context(void* global_value, int ref) {
  v8::Isolate* isolate = isolate_of(global_value);
  v8::HandleScope scope(isolate);
  as<v8::Object>(global_value)->GetCreationContextChecked().slot->SetEmbedderData(1, v8::Integer::New(isolate, ref));
}

void paddock_track_rejections(void* map_value) {
  std::lock_guard<std::mutex> lock(rejections_mutex);
  rejections[isolate_of(map_value)] = as<v8::Map>(map_value);
  isolate_of(map_value)->SetPromiseRejectCallback(on_rejection);
}

void paddock_forget_rejections(void* map_value) {
  std::lock_guard<std::mutex> lock(rejections_mutex);
  rejections.erase(isolate_of(map_value));
}

void paddock_watch_interrupts(void* entry) {
  // RequestInterrupt takes locks that the isolate's own thread may hold, so another thread must handle the signal.
  mask_sigusr1(SIG_BLOCK);
  interrupt_target = static_cast<Entry*>(entry);
  struct sigaction action = {};
  action.sa_handler = on_sigusr1;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);  // Go's handlers must not run on top of this one.
  sigaction(SIGUSR1, &action, nullptr);
}

void paddock_forget_interrupts(void* entry) {
  Entry* expected = static_cast<Entry*>(entry);
  interrupt_target.compare_exchange_strong(expected, nullptr);
  while (running_handlers > 0) sched_yield();
  mask_sigusr1(SIG_UNBLOCK);
}

paddock_description paddock_describe(void* value) {
  paddock_description d = {paddock_other, 0, nullptr, 0};
  v8::Value* v = as<v8::Value>(value);
  if (v->IsNumber()) {
    d.kind = paddock_number;
    d.number = as<v8::Number>(value)->Value();
  } else if (v->IsName() && !v->IsSymbol()) {  // IsString is inline, so neither library has it
    d.kind = paddock_string;
    d.length = as<v8::String>(value)->Utf8Length(isolate_of(value));
  } else if (v->IsBoolean()) {
    d.kind = paddock_boolean;
    d.number = v->BooleanValue(isolate_of(value));
  } else if (v->IsArrayBufferView()) {
    v8::ArrayBufferView* view = as<v8::ArrayBufferView>(value);
    d.kind = paddock_bytes;
    d.length = view->ByteLength();
    if (d.length > 0) d.data = static_cast<char*>(view->Buffer().slot->Data()) + view->ByteOffset();
  }
  return d;
}

void paddock_write_string(void* value, char* out, int length) {
  as<v8::String>(value)->WriteUtf8(isolate_of(value), out, length, nullptr,
                                   v8::String::NO_NULL_TERMINATION | v8::String::REPLACE_INVALID_UTF8);
}

void paddock_detach(void* view_value) {
  if (as<v8::Value>(view_value)->IsArrayBufferView()) as<v8::ArrayBufferView>(view_value)->Buffer().slot->Detach();
}
