#pragma once

#include <spdlog/common.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <variant>

namespace reprise {

struct LogField {
  const char* name;
  std::variant<std::string, int64_t> value;
};

// Logs something that a program may want to count or follow. `message` is for
// people, and "{name}" in it stands for that field.
void LogEvent(const char* event, const char* message,
              std::initializer_list<LogField> fields = {},
              spdlog::level::level_enum level = spdlog::level::info);

// From now on each line of the log is a JSON object: "time", "level" and
// "message", and for LogEvent also "event" and the fields.
void LogAsJson();
bool LogsAsJson();

}  // namespace reprise
