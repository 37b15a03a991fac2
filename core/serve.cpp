#include "core/serve.h"

#include <sys/stat.h>

#include <cstdio>

#include "core/wire.h"

namespace samebits {
namespace {

template <class Work>
void answer(Wire& wire, Work work) {
  decltype(work()) result;
  try {
    result = work();
  } catch (const std::exception& error) {
    const bool unsupported = dynamic_cast<const Unsupported*>(&error) != nullptr;
    wire.put(unsupported ? Message::unsupported : Message::error);
    wire.put(std::string(error.what()));
    return;
  }
  wire.put(Message::answer);
  wire.put(result);
}

}  // namespace

int serve(Backend& backend) {
  struct stat status{};
  if (fstat(kWorkerDescriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    std::fputs("This is a worker process. `samebits run` starts it.\n", stderr);
    return 2;
  }
  Wire wire(kWorkerDescriptor);
  try {
    for (;;) {
      const Message request = wire.get_message();
      const Facts settings = wire.get_facts();
      if (request == Message::describe) {
        answer(wire, [&] { return backend.describe(settings); });
      } else {
        const Call call = wire.get_call();
        answer(wire, [&] { return backend.run(call, settings); });
      }
      wire.flush();
    }
  } catch (const WireClosed&) {
    return 0;
  }
}

}  // namespace samebits
