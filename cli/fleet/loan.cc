#include "cli/fleet/loan.h"

#include <spdlog/spdlog.h>

#include "absl/synchronization/notification.h"
#include "common/base/text.h"
#include "proto/machines.grpc.pb.h"

namespace reprise {

absl::Status AwaitEnd(const Connection& connection, const std::string& sweep,
                      const std::stop_token& stop) {
  absl::Notification stopped;
  const std::stop_callback on_stop(stop, [&] { stopped.Notify(); });
  pb::Loans::Stub loans(connection.channel());
  pb::Loan loan;
  loan.set_sweep(ValidUtf8(sweep));
  do {
    const auto context = connection.NewContext();
    const std::stop_callback cancel(stop, [&] { context->TryCancel(); });
    pb::Loan answer;
    absl::Status status =
        connection.Explain(loans.Check(context.get(), loan, &answer));
    if (absl::IsNotFound(status) || absl::IsUnimplemented(status))
      return status;
    if (answer.ended()) {
      spdlog::info("leaving, as the sweep {} has ended", PrintableLine(sweep));
      break;
    }
  } while (!stopped.WaitForNotificationWithTimeout(absl::Seconds(1)));
  return absl::OkStatus();
}

}  // namespace reprise
