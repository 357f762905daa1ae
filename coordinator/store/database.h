#pragma once

#include <SQLiteCpp/SQLiteCpp.h>
#include <google/protobuf/message_lite.h>

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/files.h"

namespace reprise {

// A connection to the store's file, whose queries are named in the .sql files.
// Use it from one thread at a time. Queries throw, so make them within Read or
// Write.
class Database {
 public:
  // Makes the file or brings it up to date. One from a newer release is refused
  // untouched.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const Path& data);

  static Path FileIn(const Path& data) { return data / "reprise.db"; }

  absl::Status Read(const std::function<void()>& queries);
  // The queries all see the store as it was at one moment.
  absl::Status ReadTogether(const std::function<void()>& queries);
  // All of it is on disk when this returns, or none.
  absl::Status Write(const std::function<void()>& queries);

  // Bytes, where a std::string would be text.
  struct Blob {
    const std::string& bytes;
  };

  // The rows of a query, valid until the next use of that query.
  class Rows {
   public:
    explicit Rows(SQLite::Statement& statement) : statement_(statement) {}
    Rows(const Rows&) = delete;
    ~Rows() { statement_.tryReset(); }

    bool Next() { return statement_.executeStep(); }
    SQLite::Column operator[](int column) const {
      return statement_.getColumn(column);
    }
    void Parse(int column, google::protobuf::MessageLite& message) const;
    bool TryParse(int column, google::protobuf::MessageLite& message) const;

   private:
    SQLite::Statement& statement_;
  };

  template <typename... Values>
  Rows Query(const std::string& name, const Values&... values) {
    SQLite::Statement& statement = Prepared(name);
    [[maybe_unused]] int index = 0;
    (Bind(statement, ++index, values), ...);
    return Rows(statement);
  }

  // Gives the number of rows that changed.
  template <typename... Values>
  int Execute(const std::string& name, const Values&... values) {
    for (Rows rows = Query(name, values...); rows.Next();) {
    }
    return connection_.getChanges();
  }

  int64_t LastRowNumber() const { return connection_.getLastInsertRowid(); }

 private:
  Database(const Path& file, Fd claim);
  absl::Status Migrate();
  absl::Status Transact(const std::string& begin,
                        const std::function<void()>& queries);
  SQLite::Statement& Prepared(const std::string& name);

  template <typename Value>
  static void Bind(SQLite::Statement& statement, int index,
                   const Value& value) {
    if constexpr (std::derived_from<Value, google::protobuf::MessageLite>) {
      Bind(statement, index, Blob{value.SerializeAsString()});
    } else if constexpr (std::same_as<Value, Blob>) {
      statement.bind(index, value.bytes.data(),
                     static_cast<int>(value.bytes.size()));
    } else if constexpr (std::integral<Value> || std::is_enum_v<Value>) {
      statement.bind(index, static_cast<int64_t>(value));
    } else {
      statement.bind(index, value);
    }
  }

  Fd claim_;
  SQLite::Database connection_;
  std::map<std::string, std::string> queries_;
  std::map<std::string, SQLite::Statement> prepared_;
};

}  // namespace reprise
