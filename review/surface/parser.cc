#include "review/surface/parser.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/base/digest.h"
#include "common/base/embedded.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/process.h"
#include "common/process/signals.h"

namespace reprise {

EmbeddedFiles ReviewFiles();

namespace {

// Python reads about this much in the time that it takes to start.
constexpr size_t kBytesPerWorker = 100'000;
constexpr size_t kMaxWorkers = 16;

}  // namespace

class PythonParser::Worker {
 public:
  static absl::StatusOr<std::unique_ptr<Worker>> Begin(const Path& python,
                                                       const Path& directory) {
    ASSIGN_OR_RETURN(Pipe in, MakePipe());
    ASSIGN_OR_RETURN(Pipe out, MakePipe());
    auto worker = std::make_unique<Worker>();
    // Isolated, so that no module of the project stands in for `ast`.
    ASSIGN_OR_RETURN(worker->pid_,
                     Start({{python, "-I", "-S", "-Wignore", "-c",
                             std::string(ReviewFiles().at("outline.py"))},
                            directory,
                            CurrentEnvironment(),
                            /*own_session=*/true},
                           in.read.get(), out.write.get(), STDERR_FILENO));
    worker->requests_ = std::move(in.write);
    worker->answers_ = std::move(out.read);
    return worker;
  }

  ~Worker() {
    requests_ = Fd();
    answers_ = Fd();
    if (pid_ > 0) Reap(pid_);
  }

  // False if the process has ended, or is no Python.
  bool Ask(const char* question, absl::string_view source,
           std::string& answer) {
    if (!WriteAll(requests_.get(),
                  absl::StrCat(question, " ", source.size(), "\n", source))
             .ok())
      return false;
    char buffer[1 << 14];
    for (size_t end = std::string::npos; answer.size() < end;) {
      const ssize_t got = read(answers_.get(), buffer, sizeof buffer);
      if (got <= 0) return false;
      answer.append(buffer, got);
      const size_t line = answer.find('\n');
      if (end != std::string::npos || line == std::string::npos) continue;
      if (!absl::SimpleAtoi(answer.substr(0, line), &end)) return false;
      answer.erase(0, line + 1);
    }
    return true;
  }

 private:
  pid_t pid_ = 0;
  Fd requests_;
  Fd answers_;
};

PythonParser::PythonParser(Path python, Path directory)
    : python_(std::move(python)), directory_(std::move(directory)) {}

PythonParser::~PythonParser() = default;

absl::StatusOr<std::vector<std::string>> PythonParser::Ask(
    const char* question, const std::vector<absl::string_view>& sources) {
  size_t bytes = 0;
  for (const absl::string_view source : sources) bytes += source.size();
  size_t wanted =
      std::min({sources.size(), 1 + bytes / kBytesPerWorker, kMaxWorkers});
  if (wanted > 1) wanted = std::min<size_t>(wanted, AvailableCpus());
  while (workers_.size() < wanted) {
    ASSIGN_OR_RETURN(auto worker, Worker::Begin(python_, directory_));
    workers_.push_back(std::move(worker));
  }
  std::vector<std::string> answers(sources.size());
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  const auto work = [&](Worker* worker) {
    for (size_t i = next++; i < sources.size() && !failed; i = next++) {
      if (Interrupts() > 0 || !worker->Ask(question, sources[i], answers[i]))
        failed = true;
    }
  };
  {
    std::vector<std::jthread> threads;
    for (size_t i = 1; i < wanted; ++i)
      threads.emplace_back(work, workers_[i].get());
    if (wanted > 0) work(workers_.front().get());
  }
  if (!failed) return answers;
  return Problem("cannot read Python files with " + python_.string(),
                 "it is not Python 3.9 or later, or it has crashed",
                 "name the project's Python with --python");
}

absl::StatusOr<std::vector<const Outline*>> PythonParser::Outlines(
    std::span<const std::string> sources) {
  std::vector<std::string> digests;
  std::map<std::string, size_t> places;
  std::vector<absl::string_view> unread;
  for (const std::string& source : sources) {
    const std::string& digest = digests.emplace_back(Sha256Of(source));
    if (!by_source_.contains(digest) &&
        places.emplace(digest, unread.size()).second)
      unread.emplace_back(source);
  }
  ASSIGN_OR_RETURN(const auto answers, Ask("OUTLINE", unread));
  for (const auto& [digest, place] : places) {
    const auto [entry, is_new] = by_rows_.try_emplace(Sha256Of(answers[place]));
    if (is_new) entry->second = ReadOutline(answers[place]);
    by_source_[digest] = &entry->second;
  }
  std::vector<const Outline*> outlines;
  outlines.reserve(digests.size());
  for (const std::string& digest : digests)
    outlines.push_back(by_source_.at(digest));
  return outlines;
}

absl::StatusOr<std::vector<Assertions>> PythonParser::AssertionsOf(
    std::span<const std::string> sources) {
  ASSIGN_OR_RETURN(const auto answers,
                   Ask("ASSERTIONS", {sources.begin(), sources.end()}));
  std::vector<Assertions> found;
  std::ranges::transform(answers, std::back_inserter(found), ReadAssertions);
  return found;
}

absl::Status SyntaxProblem(const std::string& file, const SyntaxFault& fault,
                           const std::string& where) {
  return Problem(
      absl::StrCat("syntax error at ", PrintableLine(file), ":", fault.line,
                   where.empty() ? "" : ", in ", where),
      absl::StrCat("line ", fault.line, ": ", fault.message),
      "mend it; or, if it is newer syntax, name a newer Python with --python");
}

}  // namespace reprise
