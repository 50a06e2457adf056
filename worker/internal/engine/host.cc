// All that a child has beneath its JavaScript: the host functions, which
// guest/js/ambient.d.ts documents, and the loop that calls the runtime's turn.
// No Go runs here, since a Go runtime does not survive a fork.

#include <signal.h>
#include <stdio.h>
#include <sys/random.h>

#include <string>
#include <vector>

#include "bridge.h"
#include "channel.h"
#include "v8.h"

namespace {

using Value = v8::Local<v8::Value>;
using Info = const v8::FunctionCallbackInfo<v8::Value>;

// These handles live in a scope that is never closed.
v8::Isolate* isolate;
v8::Local<v8::Context> context;
Value undefined, booleans[2], new_bytes, turn, on_interrupted, rejections, prepare;

Channel node = {paddock_node_fd}, helper = {paddock_helper_fd};
bool has_helper;
unsigned requests;  // in this lease
// A session's variable whose declaration was cut short could never be used.
bool in_compile;

// In a rehearsal, input comes from these, output goes nowhere, and the loop ends when the input does.
enum { kIdle, kPreparing, kRehearsing, kServing } mode;
std::string rehearsed_node, rehearsed_helper;

// What packages have used that only a child may, and how much of the heap they hold.
paddock_uses template_uses;
size_t packages_heap;

// Values.

Value argument(Info& info, int i) { return i < info.length ? Value{reinterpret_cast<v8::Value*>(info.values + i)} : undefined; }
void give(Info& info, Value value) {
  if (value.slot != nullptr) info.implicit_args[Info::kReturnValue] = *reinterpret_cast<void**>(value.slot);
}

bool is_string(Value v) { return v->IsName() && !v->IsSymbol(); }  // IsString is inline, so neither library has it
double to_number(Value v) { return v->IsNumber() ? v.As<v8::Number>()->Value() : 0; }
Value number(double n) { return v8::Number::New(isolate, n); }
size_t utf8_length(Value text) { return text.As<v8::String>()->Utf8Length(isolate); }

void write_utf8(Value text, char* out, size_t size) {
  text.As<v8::String>()->WriteUtf8(isolate, out, size, nullptr, v8::String::NO_NULL_TERMINATION | v8::String::REPLACE_INVALID_UTF8);
}

// Text beyond V8's bound on strings gives undefined.
Value string(const char* data, size_t size) {
  v8::Value* slot = size > INT32_MAX ? nullptr : v8::String::NewFromUtf8(isolate, size > 0 ? data : "", {}, size).slot;
  return slot != nullptr ? Value{slot} : undefined;
}

paddock_bytes view(Value v) {
  if (!v->IsArrayBufferView()) return {};
  v8::Local<v8::ArrayBufferView> bytes = v.As<v8::ArrayBufferView>();
  size_t size = bytes->ByteLength();
  return {size > 0 ? static_cast<char*>(bytes->Buffer()->Data()) + bytes->ByteOffset() : nullptr, size};
}

Value array(std::vector<Value> items) { return v8::Array::New(isolate, items.data(), items.size()); }
Value item(Value list, unsigned i) { return {list.As<v8::Object>()->Get(context, i).slot}; }

// An exception or a termination gives an empty handle.
Value call(Value function, Value input) { return {function.As<v8::Function>()->Call(context, undefined, 1, &input).slot}; }

// Records.

enum Tag : char { kUndefined, kFalse, kTrue, kNumber, kString, kBytes };

template <class T>
void put(Buffer& out, T scalar) {
  out.Append(&scalar, sizeof scalar);
}

template <class T>
T take(const char*& in) {
  T scalar;
  memcpy(&scalar, in, sizeof scalar);
  in += sizeof scalar;
  return scalar;
}

void put_value(Buffer& out, Value v) {
  if (is_string(v)) {
    uint32_t size = utf8_length(v);
    put(out, kString);
    put(out, size);
    write_utf8(v, out.Reserve(size), size);
    out.Commit(size);
  } else if (v->IsNumber()) {
    put(out, kNumber);
    put(out, to_number(v));
  } else if (v->IsBoolean()) {
    put(out, v->BooleanValue(isolate) ? kTrue : kFalse);
  } else if (v->IsArrayBufferView()) {
    paddock_bytes bytes = view(v);
    put(out, kBytes);
    put(out, static_cast<uint32_t>(bytes.size));
    out.Append(bytes.data, bytes.size);
  } else {
    put(out, kUndefined);
  }
}

void put_record(Buffer& out, const std::vector<Value>& values) {
  size_t start = out.size();
  put(out, uint32_t{0});
  for (Value v : values) put_value(out, v);
  uint32_t size = out.size() - start - sizeof size;
  memcpy(out.data() + start, &size, sizeof size);
}

// take_record returns the next record as an array, or an empty handle if JavaScript has thrown.
Value take_record(Channel& from) {
  from.Fill(sizeof(uint32_t));
  const char* in = from.in.data();
  size_t whole = sizeof(uint32_t) + take<uint32_t>(in);
  from.Fill(whole);
  in = from.in.data() + sizeof(uint32_t);
  std::vector<Value> values;
  bool thrown = false;
  for (const char* end = from.in.data() + whole; in < end && !thrown;) {
    Tag tag = take<Tag>(in);
    uint32_t size = tag >= kString ? take<uint32_t>(in) : 0;
    Value v = undefined;
    if (tag == kFalse || tag == kTrue) v = booleans[tag == kTrue];
    if (tag == kNumber) v = number(take<double>(in));
    if (tag == kString) v = string(in, size);
    if (tag == kBytes) {
      v = call(new_bytes, number(size));
      thrown = v.slot == nullptr;
      if (!thrown && view(v).size > 0) memcpy(view(v).data, in, size);
    }
    in += size;
    values.push_back(v);
  }
  from.in.Consume(whole);
  return thrown ? Value{} : array(std::move(values));
}

std::vector<Value> arguments(Info& info) {
  std::vector<Value> values(info.length);
  for (int i = 0; i < info.length; i++) values[i] = argument(info, i);
  return values;
}

void flush(Channel& to) {
  if (mode == kServing) to.Flush();
}

// The host functions.

void host_send(Info& info) {
  std::vector<Value> values = arguments(info);
  if (Value last = argument(info, std::max(info.length - 1, 0)); last->IsArray()) {
    values.pop_back();
    for (unsigned i = 0, n = last.As<v8::Array>()->Length(); i < n; i++) values.push_back(item(last, i));
  }
  if (std::any_of(values.begin(), values.end(), [](Value v) { return v.slot == nullptr; })) return;
  put_record(node.out, values);
  if (node.out.size() > (128 << 10)) flush(node);
}

void host_flush(Info&) { flush(node); }
void host_has_input(Info& info) { give(info, booleans[mode == kServing && node.in.size() > 0]); }

void host_receive(Info& info) {
  double timeout = to_number(argument(info, 0));
  if (mode != kServing && node.in.size() == 0) {
    mode = kIdle;
  } else if (node.in.size() > 0 || timeout < 0 || node.Wait(timeout)) {
    give(info, take_record(node));
  }
}

void host_ask(Info& info) {
  if (mode == kPreparing) {
    template_uses.helper = 1;
    return;
  }
  if (!has_helper) {
    put_record(node.out, {string("helper", 6)});
    flush(node);
    has_helper = true;
  }
  put_record(helper.out, arguments(info));
  flush(helper);
  if (mode == kServing && ++requests > 8) helper.Linger();
  give(info, take_record(helper));
}

void host_expect_helper(Info&) { has_helper = true; }

void host_release_helper(Info&) {
  if (!has_helper) return;
  has_helper = false;
  requests = 0;
  put_record(helper.out, {});
  flush(helper);
}

void host_size(Info& info) {
  double size = 0;
  for (Value v : arguments(info)) size += is_string(v) ? utf8_length(v) : view(v).size;
  give(info, number(size));
}

void host_encode_utf8(Info& info) {
  paddock_bytes out = view(argument(info, 1));
  if (is_string(argument(info, 0)) && out.size > 0) write_utf8(argument(info, 0), out.data, out.size);
}

void host_decode_utf8(Info& info) {
  paddock_bytes in = view(argument(info, 0));
  give(info, string(in.data, in.size));
}

void host_now(Info& info) {
  if (mode == kPreparing) template_uses.clock_or_random = 1;
  timespec now;
  clock_gettime(argument(info, 0)->BooleanValue(isolate) ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
  give(info, number(now.tv_sec * 1e3 + now.tv_nsec / 1000 / 1e3));
}

void host_random(Info& info) {
  // Whatever a template drew, all its children would share. So one that draws for a package never forks.
  if (mode == kPreparing) template_uses.clock_or_random = 1;
  if (mode != kServing && mode != kPreparing) abort();
  paddock_bytes out = view(argument(info, 0));
  for (size_t done = 0; done < out.size; done += 256) {
    if (getentropy(out.data + done, std::min<size_t>(out.size - done, 256)) != 0) abort();
  }
}

void host_limit_memory(Info& info) {
  size_t limit = to_number(argument(info, 0));
  if (mode != kServing) return;
  // Removing a callback is the one way that V8 offers to lower the limit of a heap.
  v8::Isolate::NearHeapLimitCallback unused = [](void*, size_t, size_t initial) { return initial; };
  isolate->AddNearHeapLimitCallback(unused, nullptr);
  isolate->RemoveNearHeapLimitCallback(unused, limit + packages_heap + paddock_packages_margin());
  paddock_collect_as_icu_grows(limit / 3);
}

void host_compile(Info& info) {
  if (!is_string(argument(info, 0))) return;
  v8::TryCatch caught(isolate);
  v8::Script* script = v8::Script::Compile(context, argument(info, 0).As<v8::String>(), nullptr).slot;
  if (script != nullptr) {
    in_compile = true;
    give(info, {script->Run(context).slot});
    in_compile = false;
    return;
  }
  if (v8::Local<v8::Message> at = caught.Message(); at.slot != nullptr) {
    give(info, array({caught.Exception(), number(at->GetLineNumber(context).value), number(at->GetStartColumn() + 1)}));
  }
}

void host_detach(Info& info) {
  if (argument(info, 0)->IsArrayBufferView()) argument(info, 0).As<v8::ArrayBufferView>()->Buffer()->Detach();
}

void host_inspect_promise(Info& info) {
  if (!argument(info, 0)->IsPromise()) return;
  v8::Local<v8::Promise> promise = argument(info, 0).As<v8::Promise>();
  give(info, array({number(promise->State()), promise->State() == v8::Promise::kPending ? undefined : promise->Result()}));
}

const struct {
  const char* name;
  void (*function)(Info&);
} host_functions[] = {
    {"send", host_send},
    {"flush", host_flush},
    {"hasInput", host_has_input},
    {"receive", host_receive},
    {"ask", host_ask},
    {"expectHelper", host_expect_helper},
    {"releaseHelper", host_release_helper},
    {"size", host_size},
    {"encodeUTF8", host_encode_utf8},
    {"decodeUTF8", host_decode_utf8},
    {"now", host_now},
    {"random", host_random},
    {"limitMemory", host_limit_memory},
    {"compile", host_compile},
    {"detach", host_detach},
    {"inspectPromise", host_inspect_promise},
};

// What V8 tells us.

void on_rejection(v8::PromiseRejectMessage message) {
  v8::TryCatch out_of_stack(isolate);
  if (message.event == v8::PromiseRejectMessage::kRejectWithNoHandler) {
    rejections.As<v8::Map>()->Set(context, message.promise, message.reason);
  } else if (message.event == v8::PromiseRejectMessage::kHandlerAddedAfterReject) {
    rejections.As<v8::Map>()->Delete(context, message.promise);
  }
}

struct Frame {
  std::string function, url;
  v8::Location at;
};
std::vector<Frame> interrupted_frames;
bool interrupted;

std::string text_of(v8::Local<v8::String> given) {
  char text[256] = {};
  if (given.slot != nullptr) write_utf8(given.As<v8::Value>(), text, sizeof text - 1);
  return text;
}

// on_interrupt stops a running program, and notes where it was. It leaves the runtime alone
// unless a program has called it. JavaScript must not run in here.
void on_interrupt(v8::Isolate*, void*) {
  if (interrupted || in_compile) return;
  v8::HandleScope scope(isolate);
  v8::Local<v8::StackTrace> trace = v8::StackTrace::CurrentStackTrace(isolate, 256, v8::StackTrace::kDetailed);
  for (int i = 0; i < trace->GetFrameCount(); i++) {
    v8::Local<v8::StackFrame> frame = trace->GetFrame(isolate, i);
    interrupted = interrupted || text_of(frame->GetScriptName()) != "runtime";
    // Only a program's script has no name.
    if (frame->GetScriptName().slot != nullptr || frame->IsEval() || interrupted_frames.size() == 20) continue;
    interrupted_frames.push_back({text_of(frame->GetFunctionName()), text_of(frame->GetScriptNameOrSourceURL()), frame->GetLocation()});
  }
  if (interrupted) isolate->TerminateExecution();
}

void report_interruption() {
  isolate->CancelTerminateExecution();
  std::vector<Value> sites;
  for (const Frame& f : interrupted_frames) {
    sites.insert(sites.end(), {number(f.at.line + 1), number(f.at.column + 1), string(f.function.data(), f.function.size()),
                               string(f.url.data(), f.url.size())});
  }
  interrupted_frames.clear();
  interrupted = false;
  call(on_interrupted, array(sites));
}

// V8 runs the microtasks whenever a turn returns.
void loop() {
  while (mode != kIdle) {
    v8::HandleScope scope(isolate);
    v8::TryCatch caught(isolate);
    bool threw = call(turn, undefined).slot == nullptr;
    if (threw && !interrupted) {
      fputs("the runtime's event loop threw\n", stderr);
      _exit(1);
    }
    while (interrupted) report_interruption();  // the microtasks that follow one may need another
  }
}

// Both bindings keep a value in this shape.
struct BoundValue {
  long id;
  v8::Isolate* isolate;
  void* context;
  v8::Value* slot;
};

// keep makes an object that is never destroyed. V8's scopes forbid operator new.
template <class T>
void keep() {
  ::new (malloc(sizeof(T))) T(isolate);
}

}  // namespace

int paddock_boot(void* runtime) {
  isolate = static_cast<BoundValue*>(runtime)->isolate;
  keep<v8::Locker>();
  isolate->Enter();
  keep<v8::HandleScope>();
  Value parts = {static_cast<BoundValue*>(runtime)->slot};
  context = parts.As<v8::Object>()->GetCreationContextChecked();
  context->Enter();
  undefined = item(parts, 1);
  booleans[false] = item(parts, 2);
  booleans[true] = item(parts, 3);

  // At the heap limit the fork doubles it and terminates the script, which inside a
  // microtask goes unreported. The newest callback prevails, and this one lets V8 die.
  isolate->AddNearHeapLimitCallback([](void*, size_t limit, size_t) { return limit; }, nullptr);
  // The bindings ask for a second, detailed trace of every Error, and each tool call makes one.
  isolate->SetCaptureStackTraceForUncaughtExceptions(false, 0, {});

  v8::Local<v8::Object> host = v8::Object::New(isolate);
  for (const auto& f : host_functions) {
    host->Set(context, string(f.name, strlen(f.name)), {v8::Function::New(context, f.function, {}, 0, {}, {}).slot});
  }
  Value exports = call(item(parts, 0), host.As<v8::Value>());
  if (exports.slot == nullptr) return 0;  // V8 has printed the exception
  turn = item(exports, 0);
  on_interrupted = item(exports, 1);
  new_bytes = item(exports, 2);
  rejections = item(exports, 3);
  prepare = item(exports, 4);
  isolate->SetPromiseRejectCallback(on_rejection);
  return 1;
}

paddock_bytes paddock_prepare(paddock_bytes record, paddock_uses* uses) {
  v8::HandleScope scope(isolate);
  v8::TryCatch caught(isolate);
  node.in.Append(record.data, record.size);
  template_uses = {};
  mode = kPreparing;
  Value result = call(prepare, take_record(node));
  mode = kIdle;
  *uses = template_uses;
  node.out.Consume(node.out.size());
  if (result.slot != nullptr) put_record(node.out, {result});
  return {node.out.data(), node.out.size()};
}

void paddock_exempt_heap() {
  v8::HeapStatistics heap;
  isolate->GetHeapStatistics(&heap);
  packages_heap = heap.used;
}

// V8 gives up on a heap that stays four fifths full, and a collection needs memory in proportion to what it visits.
size_t paddock_packages_margin() { return packages_heap / 4; }

void paddock_set_rehearsal(paddock_bytes from_node, paddock_bytes from_helper) {
  rehearsed_node.assign(from_node.data, from_node.size);
  rehearsed_helper.assign(from_helper.data, from_helper.size);
}

paddock_bytes paddock_rehearse() {
  node.out.Consume(node.out.size());
  node.in.Append(rehearsed_node.data(), rehearsed_node.size());
  helper.in.Append(rehearsed_helper.data(), rehearsed_helper.size());
  mode = kRehearsing;
  loop();
  helper.out.Consume(helper.out.size());
  return {node.out.data(), node.out.size()};
}

void paddock_collect_garbage() {
  isolate->LowMemoryNotification();
  // V8 sweeps lazily, so each child would do it again. It has to finish before it can count.
  v8::HeapCodeStatistics unused;
  isolate->GetHeapCodeAndMetadataStatistics(&unused);
}

void paddock_serve() {
  // RequestInterrupt allocates and locks, which is not safe in the middle of the same. The node repeats its signal.
  struct sigaction action = {};
  action.sa_sigaction = [](int, siginfo_t*, void* where) {
    if (!paddock_was_in_c_library(where)) isolate->RequestInterrupt(on_interrupt, nullptr);
  };
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(SIGUSR1, &action, nullptr);

  // A child with time to spare takes the page faults of a typical run before its job comes. On a busy node, that would only add work.
  if (!node.Wait(5)) paddock_rehearse();
  node.out.Consume(node.out.size());
  mode = kServing;
  errno = 0;
  loop();
}
