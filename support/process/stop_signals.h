#pragma once

namespace hhfuzz {

// From now on SIGINT and SIGTERM do not end this process, and only StopSignalIsPending() shows
// them.
void DeferStopSignals();
bool StopSignalIsPending();

}  // namespace hhfuzz
