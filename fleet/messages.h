// What passes between samebits and driver.py. The driver's messages have an `event`:
//
//   no-ray      this Python cannot import Ray: message
//   imported    it can
//   node        one of the cluster's: id, alive, host, address, ray_name, death_reason,
//               death_message, and label:KEY for each label
//   listed      there are no more nodes
//   error       Ray gave up: message
//
// samebits then sends an order for each node (id, program, own_path, arguments, seconds,
// most_bytes) and an empty message. All that follows has the `id` of a node:
//
//   part        the next piece of its report: text
//   ended       the program ended: status (a signal's is negative), errors
//   timed-out   the program was stopped at the time limit
//   no-program  samebits is not there: tried
//   lost        Ray gave no answer: error (the exception's class), message
//   died        Ray counts the node as dead: as for `node`
#pragma once

#include "core/backend.h"

namespace samebits::fleet {

using Message = Facts;

}  // namespace samebits::fleet
