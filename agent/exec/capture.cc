#include "agent/exec/capture.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "common/base/filters.h"
#include "common/base/limits.h"
#include "common/base/status.h"

namespace reprise {
namespace {

// Two streams, each with a head and a tail, and room for the marks between.
constexpr size_t kPart = kMaxKeptOutputBytes / 4 - 32;
constexpr size_t kReadSize = 1 << 16;
// More than a pipe holds, so that Take ends even if a writer still lives.
constexpr int kLastReads = 32;
// A longer line is filtered in pieces of this size.
constexpr size_t kLongestLine = 1 << 20;

}  // namespace

Normaliser::Normaliser(Substitutions substitutions)
    : substitutions_(std::move(substitutions)), held_(substitutions_.size()) {}

std::string Normaliser::Feed(absl::string_view part, bool last) {
  std::string text(part);
  for (size_t i = 0; i < substitutions_.size(); ++i) {
    const auto& [from, to] = substitutions_[i];
    const std::string input = std::move(held_[i]) + text;
    text.clear();
    size_t at = 0;
    while (const void* found = memmem(input.data() + at, input.size() - at,
                                      from.data(), from.size())) {
      const size_t start = static_cast<const char*>(found) - input.data();
      text.append(input, at, start - at).append(to);
      at = start + from.size();
    }
    const size_t held = last ? 0 : std::min(input.size() - at, from.size() - 1);
    text.append(input, at, input.size() - at - held);
    held_[i] = input.substr(input.size() - held);
  }
  return text;
}

std::string LineFilter::Feed(const std::string& part, bool last) {
  std::string ready;
  const size_t room = kLongestLine - held_.size();
  if (part.size() >= room && part.find('\n') >= room) {
    ready = filters_->Apply(std::exchange(held_, {}).append(part, 0, room));
    return ready + Feed(part.substr(room), last);
  }
  const size_t whole = last ? part.size() : part.rfind('\n') + 1;
  if (whole == 0 && !last) {
    held_ += part;
    return "";
  }
  ready = std::exchange(held_, part.substr(whole)).append(part, 0, whole);
  return filters_->Apply(std::move(ready));
}

void Excerpt::Add(absl::string_view part) {
  size_ += part.size();
  const size_t first = std::min(part.size(), kPart - head_.size());
  head_.append(part.data(), first);
  tail_.append(part.data() + first, part.size() - first);
  if (tail_.size() > 4 * kPart) tail_.erase(0, tail_.size() - kPart);
}

std::string Excerpt::Take() {
  if (size_ > 2 * kPart) {
    tail_.erase(0, tail_.size() - kPart);
    absl::StrAppend(&head_, "\n[", size_ - 2 * kPart, " bytes left out]\n");
  }
  std::string text = std::move(head_) + tail_;
  *this = {};
  return text;
}

absl::StatusOr<std::unique_ptr<Capture>> Capture::Open(
    const Substitutions& substitutions, Path spool_folder,
    const std::shared_ptr<const Filters>& filters) {
  std::unique_ptr<Capture> capture(new Capture);
  capture->spool_folder_ = std::move(spool_folder);
  for (int stream = 0; stream < 2; ++stream) {
    ASSIGN_OR_RETURN(Pipe pipe, MakePipe());
    fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
    capture->streams_.push_back({std::move(pipe), Normaliser(substitutions)});
    if (filters) capture->streams_.back().filter.emplace(filters);
  }
  return capture;
}

absl::StatusOr<bool> Capture::Pump(int stream) {
  char buffer[kReadSize];
  const ssize_t size = read(read_end(stream), buffer, sizeof buffer);
  if (size <= 0) return false;
  if (stream == 0 && tap_) tap_({buffer, static_cast<size_t>(size)});
  RETURN_IF_ERROR(Record(stream, {buffer, static_cast<size_t>(size)}, false));
  return true;
}

absl::Status Capture::Record(int stream, absl::string_view part, bool last) {
  std::string text = streams_[stream].normaliser.Feed(part, last);
  if (auto& filter = streams_[stream].filter) text = filter->Feed(text, last);
  streams_[stream].excerpt.Add(text);
  if (spool_folder_.empty()) return absl::OkStatus();
  if (stream == 0) {
    hash_.Add(text);
    return absl::OkStatus();
  }
  unhashed_ += text;
  if (unhashed_.size() < kMaxKeptOutputBytes) return absl::OkStatus();
  if (!spool_.valid()) {
    std::string name = spool_folder_ / "stderr-XXXXXX";
    spool_ = Fd(mkostemp(name.data(), O_CLOEXEC));
    if (!spool_.valid()) return SystemError("make " + name);
    unlink(name.c_str());
  }
  return WriteAll(spool_.get(), std::exchange(unhashed_, {}));
}

absl::Status Capture::HashStderr() {
  hash_.Add({"\0", 1});
  if (const Fd spool = std::move(spool_); spool.valid()) {
    char buffer[kReadSize];
    lseek(spool.get(), 0, SEEK_SET);
    while (const ssize_t size = read(spool.get(), buffer, sizeof buffer)) {
      if (size < 0) return SystemError("read a run's output back");
      hash_.Add({buffer, static_cast<size_t>(size)});
    }
  }
  hash_.Add(std::exchange(unhashed_, {}));
  return absl::OkStatus();
}

// It goes the way of stdout, and gives its excerpt.
absl::StatusOr<std::string> Capture::AddFile(const std::string& name,
                                             const Path& file) {
  const Fd fd(
      open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  hash_.Add({"\0", 1});
  RETURN_IF_ERROR(
      Record(0,
             absl::StrCat("\n==> ", name, fd.valid() ? "" : " cannot be read",
                          " <==\n"),
             true));
  char buffer[kReadSize];
  for (ssize_t size; (size = read(fd.get(), buffer, sizeof buffer)) > 0;)
    RETURN_IF_ERROR(Record(0, {buffer, static_cast<size_t>(size)}, false));
  RETURN_IF_ERROR(Record(0, "", true));
  return streams_[0].excerpt.Take();
}

absl::StatusOr<Capture::Output> Capture::Take(
    const std::map<std::string, Path>& files) {
  Output output;
  for (int stream = 0; stream < 2; ++stream) {
    bool more = true;
    for (int reads = 0; more && reads < kLastReads; ++reads) {
      ASSIGN_OR_RETURN(more, Pump(stream));
    }
    RETURN_IF_ERROR(Record(stream, "", true));
    output.text += streams_[stream].excerpt.Take();
  }
  if (!spool_folder_.empty()) {
    RETURN_IF_ERROR(HashStderr());
    Excerpt of_files;
    for (const auto& [name, file] : files) {
      ASSIGN_OR_RETURN(const std::string text, AddFile(name, file));
      of_files.Add(text);
    }
    output.text += of_files.Take();
    output.fingerprint = DigestPrefix(hash_.Finish());
  }
  return output;
}

}  // namespace reprise
