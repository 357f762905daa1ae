#include "cli/review/spool.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// A process that cannot write removes it.
constexpr const char* kWhole = "whole";
constexpr absl::string_view kStart = R"({"fn": ")";

}  // namespace

std::string SparseJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  std::ignore =
      google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

absl::Status Spool::Prepare(const Path& folder) {
  RETURN_IF_ERROR(MakePrivateFolder(folder));
  return ReplaceFile(folder / kWhole, "");
}

absl::StatusOr<Spool> Spool::Read(const Path& folder) {
  if (!Exists(folder / kWhole)) {
    return Problem(
        "cannot record", "a process could not write down its calls",
        "make room in " + folder.parent_path().parent_path().string());
  }
  Spool spool;
  spool.folder_ = folder;
  for (const std::string& name : ListFolder(folder)) {
    if (!absl::ascii_isdigit(name.front())) continue;
    ASSIGN_OR_RETURN(const bool busy, spool.Survey(name));
    if (busy) spool.first_processes_.push_back(name);
  }
  if (spool.callers_ > 1) spool.overlaps_.insert("subprocesses");
  std::map<std::string, uint32_t> readable;
  for (const auto& [name, count] : spool.functions_) {
    std::string text;
    readable[absl::CUnescape(name, &text) ? ValidUtf8(text) : name] = count;
  }
  spool.functions_ = std::move(readable);
  return spool;
}

absl::StatusOr<bool> Spool::Survey(const std::string& name) {
  std::ifstream file(folder_ / name, std::ios::binary);
  bool called = false;
  for (std::string line; std::getline(file, line);) {
    if (file.eof() || line.empty()) {
      refusals_.insert(
          "a process was killed, or still ran, as it wrote a call");
    } else if (line.front() == '{') {
      called = true;
      ++calls_;
      ++functions_[line.substr(kStart.size(),
                               line.find('"', kStart.size()) - kStart.size())];
    } else if (const std::string text = line.substr(1); line.front() == 'f') {
      ASSIGN_OR_RETURN(const bool busy, Survey(text));
      if (busy) busy_.insert(name);
    } else if (line.front() == 'r') {
      if (!std::ranges::contains(roots_, text)) roots_.push_back(text);
    } else if (line.front() == 'i') {
      python_ = text;
    } else if (line.front() == 'd') {
      doubts_.insert(text);
    } else {
      (line.front() == 'o' ? overlaps_ : refusals_).insert(text);
    }
  }
  if (file.bad()) return SystemError("read the recorded calls");
  if (called) {
    ++callers_;
    busy_.insert(name);
  }
  return busy_.contains(name);
}

void Spool::Copy(const std::string& name, const std::string& process,
                 std::string& heading, std::ostream& out) const {
  std::ifstream file(folder_ / name, std::ios::binary);
  int forks = 0;
  for (std::string line; std::getline(file, line) && !file.eof();) {
    if (line.front() == 'f' && busy_.contains(line.substr(1)))
      Copy(line.substr(1), absl::StrCat(process, ", ", ++forks), heading, out);
    if (line.front() != '{') continue;
    line.pop_back();
    out << line;
    if (process != "1") out << R"(, "process": [)" << process << "]";
    out << std::exchange(heading, "") << "}\n";
  }
}

absl::Status Spool::WriteTrace(pb::TraceConditions conditions,
                               const Path& file) const {
  if (calls_ > 1) conditions.set_calls(calls_);
  // A replay imports from the command's directory anyway.
  const std::string& directory = conditions.directory();
  if (roots_ != std::vector<std::string>{directory.empty() ? "." : directory}) {
    for (const std::string& root : roots_)
      conditions.add_roots(ValidUtf8(root));
  }
  std::string heading = conditions.ByteSizeLong() == 0
                            ? ""
                            : R"(, "trace": )" + SparseJson(conditions);
  std::ofstream out(file, std::ios::binary);
  int number = 0;
  for (const std::string& name : first_processes_)
    Copy(name, absl::StrCat(++number), heading, out);
  out.close();
  return out ? absl::OkStatus() : SystemError("write " + file.string());
}

}  // namespace reprise
