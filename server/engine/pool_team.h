#ifndef TENSORWELL_SERVER_ENGINE_POOL_TEAM_H_
#define TENSORWELL_SERVER_ENGINE_POOL_TEAM_H_

#include "core/base/thread_team.h"
#include "server/engine/resources.h"

namespace tensorwell::server {

// A team whose helpers come from the pool of long tasks. No thread ever waits
// for a helper to start, so a busy pool cannot deadlock it.
ThreadTeam LongPoolTeam(const Resources& resources);

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_POOL_TEAM_H_
