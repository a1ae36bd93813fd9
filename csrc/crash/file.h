// A descriptor that the signal handler keeps for the life of the process.
#pragma once

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace errbridge::crash {

// The program may close a descriptor, and open something of its own under the same number.
class File {
 public:
  void adopt(int number) {
    number_ = number;
    fstat(number, &identity_);
  }

  // The descriptor, or -1 if it is no longer ours.
  int get() const {
    struct stat now{};
    fstat(number_, &now);
    return now.st_dev == identity_.st_dev && now.st_ino == identity_.st_ino ? number_ : -1;
  }

  // If it is no longer ours, takes its number back for an empty file. The program loses whatever it
  // had open there, so this is only for one that is dying.
  void reclaim() {
    if (get() >= 0) return;
    const int file = memfd_create("errbridge", 0);
    if (file < 0) return;
    if (dup2(file, number_) >= 0) adopt(number_);
    if (file != number_) close(file);
  }

 private:
  int number_ = -1;
  struct stat identity_{};
};

}  // namespace errbridge::crash
