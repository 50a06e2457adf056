// What the bindings lack. A value is the binding's own record of a V8 handle.
// Functions marked "in a callback" need the isolate entered on this thread.

#ifndef PADDOCK_BRIDGE_H
#define PADDOCK_BRIDGE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { paddock_other, paddock_boolean, paddock_number, paddock_string, paddock_bytes } paddock_kind;

typedef struct {
  paddock_kind kind;
  double number;  // also a boolean's value
  void* data;     // of bytes
  size_t length;  // of bytes, or of a string as UTF-8
} paddock_description;

enum { paddock_name_size = 256 };

typedef struct {
  char script[paddock_name_size], function[paddock_name_size];
  int line, column;
} paddock_frame;

void paddock_interrupted(void* entry, paddock_frame* frames, int count);  // defined in Go

void paddock_prepare_process(size_t memory);
void paddock_exit_when_out_of_memory(int status);
void* paddock_enter(void* any_value);  // returns what paddock_exit needs
void paddock_exit(void* entry);
void* paddock_context_of(void* value);  // the binding's record of it
void paddock_label_context(void* global_value, int ref);
void paddock_track_rejections(void* map_value);
void paddock_forget_rejections(void* map_value);
void paddock_watch_interrupts(void* entry);
void paddock_forget_interrupts(void* entry);
paddock_description paddock_describe(void* value);              // in a callback
void paddock_write_string(void* value, char* out, int length);  // in a callback
void paddock_detach(void* view_value);                          // in a callback

#ifdef __cplusplus
}
#endif

#endif
