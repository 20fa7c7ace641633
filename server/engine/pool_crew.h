#ifndef TENSORWELL_SERVER_ENGINE_POOL_CREW_H_
#define TENSORWELL_SERVER_ENGINE_POOL_CREW_H_

#include "core/base/crew.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

// A crew whose helpers come from the pool of long tasks. No thread ever waits
// for a helper to start, so a busy pool cannot deadlock it.
Crew LongPoolCrew(const Resources& resources);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_POOL_CREW_H_
