#include "common/base/log.h"

#include <spdlog/formatter.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "common/base/json.h"
#include "common/base/text.h"

namespace reprise {
namespace {

std::atomic<bool> as_json = false;

// The JSON members of the event that this thread is logging. spdlog has no
// place for them in a record, but formats it on the thread that logs it.
thread_local std::string members;

std::string Quoted(spdlog::string_view_t text) {
  return JsonString({text.data(), text.size()});
}

class JsonFormatter : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& record,
              spdlog::memory_buf_t& out) override {
    out.append(absl::StrCat(
        R"({"time":")",
        absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(record.time),
                         absl::UTCTimeZone()),
        R"(","level":)", Quoted(spdlog::level::to_string_view(record.level)),
        members, R"(,"message":)", Quoted(record.payload), "}\n"));
  }
  std::unique_ptr<spdlog::formatter> clone() const override {
    return std::make_unique<JsonFormatter>();
  }
};

}  // namespace

void LogEvent(const char* event, const char* message,
              std::initializer_list<LogField> fields,
              spdlog::level::level_enum level) {
  if (!spdlog::should_log(level)) return;
  std::map<std::string, std::string> words;
  if (as_json) members = absl::StrCat(R"(,"event":")", event, "\"");
  for (const auto& [name, value] : fields) {
    const auto* text = std::get_if<std::string>(&value);
    std::string& word = words[absl::StrCat("{", name, "}")];
    word = text != nullptr ? Printable(*text)
                           : absl::StrCat(std::get<int64_t>(value));
    if (!as_json) continue;
    absl::StrAppend(&members, ",\"", name,
                    "\":", text != nullptr ? JsonString(*text) : word);
  }
  spdlog::log(level, "{}", absl::StrReplaceAll(message, words));
  members.clear();
}

void LogAsJson() {
  as_json = true;
  spdlog::set_formatter(std::make_unique<JsonFormatter>());
}

bool LogsAsJson() { return as_json; }

}  // namespace reprise
