// A socket that carries records. Package pipe describes their format.

#ifndef PADDOCK_CHANNEL_H
#define PADDOCK_CHANNEL_H

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>

// Buffer is a queue of bytes. Unlike a vector, it touches no page before it has to.
class Buffer {
 public:
  char* data() const { return block_ + start_; }
  size_t size() const { return end_ - start_; }

  // Reserve returns space for n more bytes, which Commit then adds.
  char* Reserve(size_t n) {
    if (start_ > 0 && end_ + n > capacity_) {
      memmove(block_, data(), size());
      end_ -= start_;
      start_ = 0;
    }
    if (end_ + n > capacity_) {
      capacity_ = std::max(end_ + n, std::min(2 * capacity_, kKept)) + 256;
      block_ = static_cast<char*>(realloc(block_, capacity_));
      if (block_ == nullptr) abort();
    }
    return block_ + end_;
  }
  void Commit(size_t n) { end_ += n; }
  void Append(const void* bytes, size_t n) {
    if (n > 0) memcpy(Reserve(n), bytes, n);
    Commit(n);
  }

  void Consume(size_t n) {
    start_ += n;
    if (start_ < end_) return;
    start_ = end_ = 0;
    if (capacity_ <= 2 * kKept) return;
    free(block_);
    *this = Buffer();
  }

 private:
  static constexpr size_t kKept = 256 << 10;
  char* block_ = nullptr;
  size_t start_ = 0, end_ = 0, capacity_ = 0;
};

// A child has no use once either of its peers is gone, so any failure ends the process.
struct Channel {
  int fd;
  Buffer in, out;

  void Flush() {
    while (out.size() > 0) {
      ssize_t n = write(fd, out.data(), out.size());
      if (n < 0 && errno != EINTR) _exit(0);
      out.Consume(std::max<ssize_t>(n, 0));
    }
  }

  // Wait reports whether input comes within the time. It may also give up early.
  bool Wait(double milliseconds) {
    pollfd input = {fd, POLLIN, 0};
#ifdef __linux__
    time_t seconds = milliseconds / 1e3;
    timespec timeout = {seconds, static_cast<long>((milliseconds - seconds * 1e3) * 1e6)};
    return ppoll(&input, 1, &timeout, nullptr) > 0;
#else
    return poll(&input, 1, milliseconds + 0.999) > 0;
#endif
  }

  // Linger stays awake a few microseconds for input. Waking a core costs more than a short request does.
  void Linger() {
    for (int i = 0; i < 50 && !Wait(0); i++) sched_yield();
  }

  // Fill reads until n bytes are buffered.
  void Fill(size_t n) {
    while (in.size() < n) {
      // Unlike a read, a poll is not woken each time that the peer takes what was written.
      pollfd input = {fd, POLLIN, 0};
      poll(&input, 1, -1);
      size_t wanted = std::max<size_t>(n - in.size(), 16 << 10);
      ssize_t got = read(fd, in.Reserve(wanted), wanted);
      if (got == 0 || (got < 0 && errno != EINTR)) _exit(0);
      in.Commit(std::max<ssize_t>(got, 0));
    }
  }
};

#endif
