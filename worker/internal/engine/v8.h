// The few parts of V8 that Paddock calls past the bindings.
//
// Neither binding exports its headers, and the default one ships headers of another
// version than its library. Each declaration must have the same symbol and layout in
// both engines. Linking checks only the symbols, so every template checks the rest in its rehearsal.

#ifndef PADDOCK_V8_H
#define PADDOCK_V8_H

#include <stddef.h>

namespace v8 {

// A handle is the address of a slot, and methods are called on that address.
template <class T>
struct Local {
  T* slot;
  T* operator->() const { return slot; }
  template <class U>
  Local<U> As() const {
    return {reinterpret_cast<U*>(slot)};
  }
};
template <class T>
struct MaybeLocal {
  T* slot;
};
template <class T>
struct Maybe {
  bool has_value;
  T value;
};

class Context;
class Isolate;
class ScriptOrigin;

class Value {
 public:
  bool IsArray() const;
  bool IsArrayBufferView() const;
  bool IsBoolean() const;
  bool IsName() const;
  bool IsNumber() const;
  bool IsPromise() const;
  bool IsSymbol() const;
  bool BooleanValue(Isolate*) const;
};

template <class T>
struct FunctionCallbackInfo {
  enum { kReturnValue = 3 };
  void** implicit_args;
  void** values;
  int length;
};

class Context {
 public:
  void Enter();
};
class Number {
 public:
  static Local<v8::Value> New(Isolate*, double);
  double Value() const;
};
enum class NewStringType { kNormal };
class String {
 public:
  enum { NO_NULL_TERMINATION = 2, REPLACE_INVALID_UTF8 = 8 };
  static MaybeLocal<Value> NewFromUtf8(Isolate*, const char*, NewStringType, int);
  int Utf8Length(Isolate*) const;
  int WriteUtf8(Isolate*, char*, int, int*, int) const;
};
class Object {
 public:
  static Local<Object> New(Isolate*);
  MaybeLocal<Value> Get(Local<Context>, unsigned);
  Maybe<bool> Set(Local<Context>, Local<Value>, Local<Value>);
  Local<Context> GetCreationContextChecked();
};
class Array {
 public:
  static Local<Value> New(Isolate*, Local<Value>*, size_t);
  unsigned Length() const;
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
  Maybe<bool> Delete(Local<Context>, Local<Value>);
};
class Promise {
 public:
  enum PromiseState { kPending };
  PromiseState State();
  Local<Value> Result();
};
enum class ConstructorBehavior { kThrow };
enum class SideEffectType { kHasSideEffect };
class Function {
 public:
  static MaybeLocal<Value> New(Local<Context>, void (*)(const FunctionCallbackInfo<Value>&), Local<Value>, int, ConstructorBehavior,
                               SideEffectType);
  MaybeLocal<Value> Call(Local<Context>, Local<Value>, int, Local<Value>*);
};
class Script {
 public:
  static MaybeLocal<Script> Compile(Local<Context>, Local<String>, ScriptOrigin*);
  MaybeLocal<Value> Run(Local<Context>);
};
class Message {
 public:
  Maybe<int> GetLineNumber(Local<Context>) const;
  int GetStartColumn() const;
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
  Local<Value> Exception() const;
  Local<v8::Message> Message() const;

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
  Local<String> GetScriptNameOrSourceURL() const;
  Local<String> GetFunctionName() const;
  bool IsEval() const;
};
class StackTrace {
 public:
  enum StackTraceOptions { kDetailed = 127 };
  static Local<StackTrace> CurrentStackTrace(Isolate*, int, StackTraceOptions);
  int GetFrameCount() const;
  Local<StackFrame> GetFrame(Isolate*, unsigned) const;
};
class HeapStatistics {
 public:
  size_t total, executable, physical, available, used, others[32];
};
struct HeapCodeStatistics {
  size_t sizes[16];
};

class Isolate {
 public:
  using NearHeapLimitCallback = size_t (*)(void*, size_t, size_t);
  static Isolate* TryGetCurrent();
  void AddNearHeapLimitCallback(NearHeapLimitCallback, void*);
  void RemoveNearHeapLimitCallback(NearHeapLimitCallback, size_t);
  void CancelTerminateExecution();
  void TerminateExecution();
  void Enter();
  void LowMemoryNotification();
  bool GetHeapCodeAndMetadataStatistics(HeapCodeStatistics*);
  void GetHeapStatistics(HeapStatistics*);
  void RequestInterrupt(void (*)(Isolate*, void*), void*);
  void SetCaptureStackTraceForUncaughtExceptions(bool, int, StackTrace::StackTraceOptions);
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

#endif
